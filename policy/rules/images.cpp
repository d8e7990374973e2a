#include "policy/rules/images.h"

#include <algorithm>
#include <cctype>

#include "policy/mesos/commands.h"
#include "policy/rules/pattern.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Empty for a name that leaves the registry to the default.
std::string_view registry_of(std::string_view name) {
  const std::size_t slash = name.find('/');
  return slash != std::string_view::npos && is_registry(name.substr(0, slash)) ? name.substr(0, slash) : "";
}

// Whether a glob that matches a registry's name also means that registry. A wildcard there stays inside
// one label of the host, or is a leading "*." for subdomains, and never completes the top-level domain.
bool means_registry(std::string_view glob, std::string_view registry) {
  if (!is_registry(glob)) return false;
  const auto wanted = words::split(glob.substr(0, glob.find(':')), '.');
  const auto labels = words::split(registry.substr(0, registry.find(':')), '.');
  if (labels.size() < wanted.size() || (labels.size() > wanted.size() && !glob.starts_with("*.")))
    return false;
  if (!std::equal(wanted.rbegin(), wanted.rend(), labels.rbegin(), glob_matches)) return false;
  const bool is_domain =
      labels.size() > 1 && labels.back().find_first_not_of("0123456789") != std::string_view::npos;
  return !is_domain || wanted.back().substr(0, wanted.back().find('*')) == labels.back();
}

bool image_glob_matches(std::string_view glob, std::string_view name) {
  if (glob == kNoImage || !glob_matches(glob, name)) return false;
  if (glob == "*") return true;
  const std::size_t glob_slash = glob.find('/');
  const std::string_view first = glob.substr(0, glob_slash);
  if (const std::string_view registry = registry_of(name); !registry.empty()) {
    // Without a slash, what follows a colon is a tag: "nginx:*" does not allow "nginx:5000/app".
    const bool is_host = glob_slash != std::string_view::npos ||
                         first.substr(0, first.find(':')).find('.') != std::string_view::npos;
    if (!is_host || !means_registry(first, registry)) return false;
  }
  // A wildcard before the first slash stops there: "*.example.com/*" does not allow "evil/x.example.com/app".
  if (glob_slash == std::string_view::npos) return true;
  const std::size_t slash = name.find('/');
  return glob_matches(first, name.substr(0, slash)) &&
         glob_matches(glob.substr(glob_slash), name.substr(slash));
}

// With the registry spelt out, in its normal form.
std::string with_normal_registry(std::string_view name) {
  const std::string_view named = registry_of(name);
  if (named.empty()) return "docker.io/" + std::string(name);
  return normal_registry(named).append(name.substr(named.size()));
}

// With and without its registry, that one's port, Docker Hub's "library/", its tag and its digest.
std::vector<std::string> image_spellings(std::string_view name) {
  const std::size_t at = std::min(name.find('@'), name.size());
  const std::string digest(name.substr(at));
  const std::string full = with_normal_registry(name.substr(0, at));
  const std::size_t slash = full.find('/');
  const std::size_t colon = std::min(full.find(':', slash), full.size());
  const std::string tag = colon < full.size() ? full.substr(colon) : digest.empty() ? ":latest" : "";
  const std::string registry = full.substr(0, slash);
  const std::string path = full.substr(slash + 1, colon - slash - 1);

  std::vector<std::string> paths = {path};
  if (path.starts_with("library/")) paths.push_back(path.substr(path.find('/') + 1));
  if (registry == "docker.io" && path.find('/') == std::string::npos) paths.push_back("library/" + path);
  std::vector<std::string> starts = {"", registry + '/', registry.substr(0, registry.find(':')) + '/'};
  if (registry == "docker.io") starts.insert(starts.end(), {"index.docker.io/", "registry-1.docker.io/"});
  std::vector<std::string> spellings = {std::string(name)};
  for (const std::string& start : starts) {
    for (const std::string& middle : paths) {
      // The last is there so that "app:*" denies "app@sha256:...", which may be any of those tags.
      for (const std::string& end :
           {std::string(), tag, digest, tag + digest, tag.empty() ? ':' + digest : tag})
        spellings.push_back(start + middle + end);
    }
  }
  return spellings;
}

}  // namespace

bool has_image(const mesos::ContainerInfo& container) {
  if (is_docker(container)) return !container.docker().image().empty();
  const mesos::Image& image = container.mesos().image();
  return container.mesos().has_image() &&
         (image.type() != mesos::Image::DOCKER || !image.docker().name().empty());
}

bool is_image_name(std::string_view name) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view("._-/:@+[]").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !name.empty() && name.find_first_of("._-/:@+") != 0 && std::ranges::all_of(name, fits) &&
         name.find("..") == std::string_view::npos && name.find("//") == std::string_view::npos &&
         name.find('/', name.find('@')) == std::string_view::npos;
}

bool is_registry(std::string_view part) {
  return part.find('/') == std::string_view::npos && (part.find_first_of(".:") != std::string_view::npos ||
                                                      part == "localhost" || words::lower(part) != part);
}

std::string normal_registry(std::string_view registry) {
  const std::string name = words::lower(registry);
  return name == "index.docker.io" || name == "registry-1.docker.io" ? "docker.io" : name;
}

bool image_allowed(const ContainerRule& rule, std::string_view name) {
  const auto& globs = rule.allowed_images();
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const std::string& glob) { return image_glob_matches(glob, name); });
}

std::optional<std::string> mirrored(const Mirrors& mirrors, std::string_view name, bool nests) {
  if (mirrors.empty()) return std::nullopt;
  const std::string_view named = registry_of(name);
  const std::string registry = named.empty() ? "docker.io" : normal_registry(named);
  const auto mirror = mirrors.find(registry);
  if (mirror == mirrors.end() || !is_image_name(name)) return std::nullopt;
  if (!nests && with_normal_registry(name).starts_with(with_normal_registry(mirror->second + '/')))
    return std::string(name);
  const std::string path(name.substr(named.empty() ? 0 : named.size() + 1));
  const bool official = registry == "docker.io" && path.find('/') == std::string::npos;
  return mirror->second + (official ? "/library/" : "/") + path;
}

std::vector<std::string> unmirrored(const Mirrors& mirrors, std::string_view name) {
  std::vector<std::string> names;
  const std::string full = with_normal_registry(name);
  for (const auto& [registry, mirror] : mirrors) {
    const std::string start = with_normal_registry(mirror + '/');
    if (full.starts_with(start)) names.push_back(registry + '/' + full.substr(start.size()));
  }
  return names;
}

const std::string* denying_glob(const ContainerRule& rule, std::string_view name) {
  if (rule.denied_images().empty()) return nullptr;
  const std::vector<std::string> spellings = image_spellings(name);
  for (const std::string& glob : rule.denied_images()) {
    if (std::ranges::any_of(spellings, [&](const std::string& one) { return glob_matches(glob, one); }))
      return &glob;
  }
  return nullptr;
}

}  // namespace mpp
