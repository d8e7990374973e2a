// Input: a byte for the size of the pieces, then a stream.

#include <string>
#include <vector>

#include "proxy/wire/recordio.h"
#include "tests/fuzz/fuzz.h"

namespace mpp::fuzz {
namespace {

constexpr std::size_t kLimit = 300;

// The records, and last the error.
std::vector<std::string> read_in_pieces(std::string_view stream, std::size_t piece_size) {
  wire::RecordReader reader(kLimit);
  std::vector<std::string> found;
  for (std::size_t at = 0; at < stream.size(); at += piece_size) {
    std::string_view piece = stream.substr(at, piece_size);
    while (const auto record = reader.next(piece)) {
      require(record->size() <= kLimit, "no record passes the limit");
      found.push_back(reader.keep(*record));
    }
    require(piece.empty() || !reader.error().empty(), "all input is used");
  }
  found.push_back(reader.error());
  return found;
}

void check_stream(std::string_view input) {
  const std::size_t piece_size = 1 + take_choice(input, 32);
  const std::vector<std::string> records = read_in_pieces(input, piece_size);
  require(records == read_in_pieces(input, input.size()), "it does not matter where a stream is split");

  std::string written;
  for (const std::string& record : records) written += wire::record_prefix(record) + record;
  std::vector<std::string> again = read_in_pieces(written, piece_size);
  again.pop_back();
  require(again == records, "what is written is read back");
}

}  // namespace
}  // namespace mpp::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mpp::fuzz::check_stream(mpp::fuzz::as_text(data, size));
  return 0;
}
