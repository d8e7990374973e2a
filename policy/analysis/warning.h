#pragma once

#include <string>

#include "policy/rules/place.h"

namespace mpp {

// Something in a valid policy that its writer may not have meant.
struct Warning {
  Place place = {};
  std::string text;
};

}  // namespace mpp
