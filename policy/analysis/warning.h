#pragma once

#include <string>

namespace mpp {

// Something in a valid policy that its writer may not have meant.
struct Warning {
  int line = 0;  // zero for the policy as a whole
  int column = 0;
  std::string text;
};

}  // namespace mpp
