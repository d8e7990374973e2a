#pragma once

#include <span>
#include <string_view>

namespace mpp {

// A file of the status page, built into the program.
struct PageFile {
  std::string_view path, text;

  [[nodiscard]] std::string_view type() const;
};

[[nodiscard]] std::span<const PageFile> page_files();

}  // namespace mpp
