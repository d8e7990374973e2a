// Input: a file, which is tried as a policy, as a config and as credentials.

#include "config/config.h"
#include "config/policy_file.h"
#include "proxy/files/credentials.h"
#include "tests/fuzz/fuzz.h"

namespace mpp::fuzz {
namespace {

void check_problems(const auto& loaded) {
  require(static_cast<bool>(loaded) == loaded.problems.empty(), "a file gives either a value or problems");
  for (const config::Problem& problem : loaded.problems) {
    const std::string text = config::to_text(problem);
    require(text.starts_with("file:") && text.find('\n') == std::string::npos,
            "a problem is one located line");
  }
}

}  // namespace
}  // namespace mpp::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = mpp::fuzz::as_text(data, size);
  mpp::fuzz::check_problems(mpp::config::parse_policy(text, "file"));
  mpp::fuzz::check_problems(mpp::config::parse_config(text, "file"));
  mpp::fuzz::check_problems(mpp::parse_credentials(text, "file"));
  return 0;
}
