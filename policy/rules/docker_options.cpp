#include "policy/rules/docker_options.h"

#include <re2/re2.h>

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {
namespace {

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

std::pair<std::string, std::string> cut_at_equals(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  return {std::string(text.substr(0, equals)), std::string(text.substr(std::min(equals + 1, text.size())))};
}

// One line of CSV. A field in double quotes may hold commas, and two quotes for one.
std::optional<std::vector<std::string>> csv_fields(std::string_view line) {
  if (line.find_first_of("\r\n") != std::string_view::npos) return std::nullopt;
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char next = at + 1 < line.size() ? line[at + 1] : ',';
    if (line[at] == ',' && !quoted) {
      fields.emplace_back();
    } else if (line[at] != '"') {
      fields.back() += line[at];
    } else if (quoted && next == '"') {
      fields.back() += line[++at];
    } else if (quoted ? next == ',' : fields.back().empty()) {
      quoted = !quoted;
    } else {
      return std::nullopt;
    }
  }
  if (quoted) return std::nullopt;
  return fields;
}

// Newer clients trim Unicode's white space from a mount, or refuse it, and older ones keep it.
bool has_space_at_an_end(const std::string& text) {
  static const RE2 kSpaceAtAnEnd(R"(^[\s\v\x{85}\pZ]|[\s\v\x{85}\pZ]$)");
  return RE2::PartialMatch(text, kSpaceAtAnEnd);
}

std::optional<DockerMount::Type> mount_type(const std::string& word) {
  if (word == "bind") return DockerMount::Type::kBind;
  if (word == "volume") return DockerMount::Type::kVolume;
  if (word == "tmpfs") return DockerMount::Type::kTmpfs;
  if (word == "image") return DockerMount::Type::kImage;
  return std::nullopt;
}

}  // namespace

DockerOption docker_option(const mesos::Parameter& parameter) {
  auto [key, value] = cut_at_equals(parameter.key() + '=' + parameter.value());
  return {std::move(key), std::move(value)};
}

std::vector<DockerOption> docker_options(const mesos::ContainerInfo& container) {
  std::vector<DockerOption> options;
  for (const mesos::Parameter& parameter : container.docker().parameters())
    options.push_back(docker_option(parameter));
  return options;
}

void add_docker_parameter(mesos::ContainerInfo& container, const std::string& key, const std::string& value) {
  mesos::Parameter& parameter = *container.mutable_docker()->add_parameters();
  parameter.set_key(key);
  parameter.set_value(value);
}

const std::string* last_value(const std::vector<DockerOption>& options, std::string_view key) {
  const auto last = std::find_if(options.rbegin(), options.rend(),
                                 [&](const DockerOption& option) { return option.key == key; });
  return last == options.rend() ? nullptr : &last->value;
}

bool is_option_key(std::string_view key) {
  return key.size() > 1 && key.front() != '-' &&
         key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string_view::npos;
}

bool is_docker_false(std::string_view value) {
  return value == "0" || value == "f" || value == "F" || value == "false" || value == "False" ||
         value == "FALSE";
}

std::optional<DockerMount> parse_docker_volume(std::string_view value) {
  const auto parts = words::split(value, ':');
  if (parts.size() > 3 || std::ranges::count(parts, "") > 0) return std::nullopt;
  if (parts.size() == 1) return DockerMount{.target = std::string(value)};
  DockerMount mount{.source = std::string(parts[0]), .target = std::string(parts[1])};
  if (parts[0].find_first_of("/.~") == 0) mount.type = DockerMount::Type::kBind;
  if (parts.size() == 3) {
    const auto flags = words::split(parts[2], ',');
    mount.read_only = std::ranges::count(flags, "ro") > 0 && std::ranges::count(flags, "rw") == 0;
    mount.propagates =
        std::ranges::any_of(flags, [](std::string_view flag) { return flag.ends_with("shared"); });
  }
  return mount;
}

std::optional<DockerMount> parse_docker_mount(std::string_view value) {
  const auto fields = csv_fields(value);
  if (!fields) return std::nullopt;
  DockerMount mount;
  for (const std::string& field : *fields) {
    const auto [written, text] = cut_at_equals(field);
    const std::string key = words::lower(written);
    if (!is_option_key(key) || has_space_at_an_end(text)) return std::nullopt;
    if (key == "type") {
      const auto type = mount_type(words::lower(text));
      if (!type) return std::nullopt;
      mount.type = *type;
    } else if (key == "source" || key == "src") {
      mount.source = text;
    } else if (key == "target" || key == "dst" || key == "destination") {
      mount.target = text;
    } else if (key == "readonly" || key == "ro") {
      mount.read_only = !is_docker_false(text);
    } else if (key == "bind-propagation") {
      mount.propagates = words::lower(text).ends_with("shared");
    } else if (key == "volume-opt") {
      mount.driver_options.push_back(cut_at_equals(text));
    }
  }
  return mount;
}

std::optional<std::string> parse_docker_network(std::string_view value) {
  if (!is_plain_ascii(value)) return std::nullopt;
  if (value.find('=') == std::string_view::npos) return std::string(value);
  const auto fields = csv_fields(words::lower(value));
  if (!fields) return std::nullopt;
  std::optional<std::string> name;
  for (const std::string& field : *fields) {
    const auto [key, text] = cut_at_equals(field);
    if (words::trim(key) == "name") name = words::trim(text);
  }
  return name;
}

}  // namespace mpp
