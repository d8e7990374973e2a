#pragma once

#include <stdexcept>
#include <utility>

#include "config/problem.h"

namespace mpp::config {

// The value, or std::runtime_error with all the problems. For start-up, where a bad file ends the command.
template <typename T>
[[nodiscard]] T or_throw(Loaded<T> loaded) {
  if (!loaded) throw std::runtime_error(loaded.error());
  return std::move(*loaded);
}

}  // namespace mpp::config
