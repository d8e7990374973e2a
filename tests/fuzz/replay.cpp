// Runs a fuzz target once on each file that is named, with any compiler.

#include <fstream>
#include <iterator>
#include <vector>

#include "tests/fuzz/fuzz.h"

int main(int argc, char** argv) {
  mpp::fuzz::require(argc > 1, "there are seeds");
  for (int i = 1; i < argc; ++i) {
    std::cout << argv[i] << std::endl;
    std::ifstream file(argv[i], std::ios::binary);
    mpp::fuzz::require(file.is_open(), "the seed can be read");
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
