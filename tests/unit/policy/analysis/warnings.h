#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "policy/analysis/warnings.h"

namespace mpp::testing {

// An empty `part` expects no warning.
inline void expect_warning(const std::vector<Warning>& warnings, const std::string& part) {
  std::string all;
  for (const Warning& warning : warnings)
    all += std::to_string(warning.place.line) + ": " + warning.text + '\n';
  EXPECT_EQ(warnings.size(), part.empty() ? 0U : 1U) << all;
  EXPECT_THAT(all, ::testing::HasSubstr(part));
}

}  // namespace mpp::testing
