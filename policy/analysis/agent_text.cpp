#include "policy/analysis/agent_text.h"

#include "policy/mesos/resources.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool add_range_from_text(std::string_view text, mesos::Value::Ranges& ranges) {
  const std::vector<std::string_view> ends = words::split(text, '-');
  const auto begin = words::integer<std::uint64_t>(ends.front()),
             end = words::integer<std::uint64_t>(ends.back());
  mesos::Value::Range& range = *ranges.add_range();
  range.set_begin(begin.value_or(0));
  range.set_end(end.value_or(0));
  return ends.size() == 2 && begin && end && *begin <= *end;
}

// For an Attribute or a Resource. False if the text is no scalar, ranges or set.
template <typename Valued>
bool set_value_from_text(std::string_view text, Valued& valued) {
  if (const auto number = words::number(text); number && *number >= 0) {
    valued.set_type(mesos::Value::SCALAR);
    valued.mutable_scalar()->set_value(*number);
    return true;
  }
  const bool ranges = text.starts_with('[') && text.ends_with(']');
  if (!ranges && !(text.starts_with('{') && text.ends_with('}'))) return false;
  valued.set_type(ranges ? mesos::Value::RANGES : mesos::Value::SET);
  for (const std::string_view part : words::split(text.substr(1, text.size() - 2), ',')) {
    if (part.empty()) continue;
    if (!ranges) valued.mutable_set()->add_item(std::string(part));
    if (ranges && !add_range_from_text(part, *valued.mutable_ranges())) return false;
  }
  return true;
}

std::string without_spaces(std::string_view text) {
  std::string result(text);
  std::erase(result, ' ');
  return result;
}

}  // namespace

std::optional<mesos::Attribute> attribute_from_text(std::string_view name, std::string_view value) {
  const std::string text = without_spaces(value);
  mesos::Attribute attribute;
  attribute.set_name(std::string(name));
  if (set_value_from_text(text, attribute)) return attribute;
  if (name.empty() || text.empty() || text.starts_with('[')) return std::nullopt;
  attribute.set_type(mesos::Value::TEXT);
  attribute.mutable_text()->set_value(text);
  return attribute;
}

std::optional<mesos::Attribute> attribute_from_flag(std::string_view name, std::string_view value) {
  const std::string text = without_spaces(value);
  // No separator, no set, brackets only round ranges, and round brackets in pairs.
  int depth = 0;
  for (const char c : text) {
    depth += (c == '(') - (c == ')');
    if (depth < 0) return std::nullopt;
  }
  auto attribute = attribute_from_text(name, text);
  if (!attribute || depth != 0 || name.empty() || name.find_first_of(":;") != std::string_view::npos ||
      text.find_first_of(attribute->type() == mesos::Value::RANGES ? "{};" : "{};[]") != std::string::npos) {
    return std::nullopt;
  }
  return attribute;
}

std::optional<mesos::Resource> resource_from_text(std::string_view name, std::string_view value) {
  mesos::Resource resource;
  const std::size_t open = name.find('(');
  resource.set_name(std::string(name.substr(0, open)));
  if (open != std::string_view::npos) {
    if (!name.ends_with(')')) return std::nullopt;
    resource.set_role(std::string(name.substr(open + 1, name.size() - open - 2)));
  }
  if (!set_value_from_text(without_spaces(value), resource) || role_error(resource.role()) ||
      resource_error(resource)) {
    return std::nullopt;
  }
  normalize(resource);
  return resource;
}

}  // namespace mpp
