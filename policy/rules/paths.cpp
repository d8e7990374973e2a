#include "policy/rules/paths.h"

#include <algorithm>
#include <vector>

#include "policy/rules/pattern.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::string_view without_final_star(std::string_view glob) {
  return glob.ends_with("/*") ? glob.substr(0, glob.size() - 2) : glob;
}

bool glob_covers_path(std::string_view glob, std::string_view path) {
  return glob_matches(glob, path) || glob_matches(without_final_star(glob), path);
}

// Whether the path is at, below or above something that the glob covers.
bool glob_overlaps_path(std::string_view glob, std::string_view path) {
  const std::string folder = std::string(path) + (path.ends_with('/') ? "" : "/");
  const std::string all_below = std::string(without_final_star(glob)) + "/*";
  for (std::size_t size = 1; size <= all_below.size(); ++size) {
    if (glob_matches(std::string_view(all_below).substr(0, size), folder)) return true;
  }
  return false;
}

// The number of characters that stand for themselves.
std::ptrdiff_t glob_specificity(std::string_view glob) {
  return std::ranges::count_if(without_final_star(glob), [](char c) { return c != '*' && c != '?'; });
}

}  // namespace

std::string normal_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::vector<std::string_view> parts;
  for (const std::string_view part : words::split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != ".." || !absolute) {
      parts.push_back(part);
    }
  }
  if (absolute) return '/' + words::join(parts, "/");
  return parts.empty() ? "." : words::join(parts, "/");
}

bool climbs_out(std::string_view path) {
  if (path.find("..") == std::string_view::npos) return false;
  return (normal_path("./" + std::string(path)) + '/').starts_with("../");
}

bool path_allowed(const ContainerRule::HostPaths& allowed, std::string_view path, bool writes) {
  std::ptrdiff_t writable = -1;
  for (const std::string& glob : allowed.writable()) {
    if (glob_covers_path(glob, path)) writable = std::max(writable, glob_specificity(glob));
  }
  if (!writes) {
    return writable >= 0 || std::ranges::any_of(allowed.readable(), [&](const std::string& glob) {
             return glob_covers_path(glob, path);
           });
  }
  return writable >= 0 && std::ranges::none_of(allowed.readable(), [&](const std::string& glob) {
           return glob_specificity(glob) > writable && glob_overlaps_path(glob, path);
         });
}

}  // namespace mpp
