
#include <re2/re2.h>

#include "config/sections.h"
#include "config/times.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

Fields guard_match_fields(Reader& reader, Match& match) {
  return joined(match_fields(reader, match), {{"rule", reader.into(match.rule, read_patterns, false)}});
}

// Each item of `during` is a window by itself.
void review_window(Reader& reader, const Node& window, const Node* next) {
  int start = 0;
  int end = 0;
  static const RE2 kHours(R"((\d+):\d\d *- *(\d+):\d\d)");
  if (RE2::PartialMatch(window.text, kHours, &start, &end) && end > 0 && end < start && start <= 12) {
    reader.warn(window, words::quote(window.text) +
                            " lasts until the next morning; the clock has 24 hours, so the afternoon's " +
                            std::to_string(end) + " is " + std::to_string(end + 12));
  }
  constexpr std::string_view kDigits = "0123456789";
  if (!next || window.text.find_first_of(kDigits) != std::string::npos) return;
  const std::size_t hours = next->text.find_first_of(kDigits);
  const bool glued = next->line == window.line && next->column == window.column + std::ssize(window.text) + 1;
  if (hours == 0 || (glued && hours != std::string::npos)) {
    reader.warn(window, words::quote(window.text) +
                            " is a window of whole days by itself; for one window, write \"" + window.text +
                            (hours == 0 ? " " : ",") + next->text + '"');
  }
}

Schedule::Week read_week(Reader& reader, const Node& node) {
  Schedule::Week week;
  const std::vector<const Node*> windows = reader.some(node);
  for (std::size_t index = 0; index < windows.size(); ++index) {
    week |= reader.parsed(*windows[index], parse_window).value_or(week);
    review_window(reader, *windows[index], index + 1 < windows.size() ? windows[index + 1] : nullptr);
  }
  return week;
}

Exception read_exception(Reader& reader, const Node& node, const absl::TimeZone& zone) {
  Exception exception{.place = {node.line}};
  if (node.kind == Node::Kind::kMap && node.entries.empty()) {
    reader.fail(node, "an exception with no keys would lift the guard for everybody");
  }
  reader.fields(node, joined(guard_match_fields(reader, exception.match),
                             {{"task", reader.into(exception.task, read_patterns, false)},
                              until_field(reader, zone, exception.schedule)}));
  return exception;
}

}  // namespace

Guard read_guard(Reader& reader, const Node& node, const absl::TimeZone& zone, std::set<std::string>& names) {
  Guard guard;
  guard.place = {node.line, node.column};
  const auto except = [&](const Node& value) {
    for (const Node* item : reader.list(value)) guard.except.push_back(read_exception(reader, *item, zone));
  };
  const auto match = [&](const Node& value) {
    reader.fields(value, guard_match_fields(reader, guard.match));
    if (const Node* role = value.find("role"); role && role->text == "*") {
      reader.warn(*role,
                  "\"*\" is Mesos's default role alone; leave 'role' out for every role, or write [\"*\"] if "
                  "that one is meant");
    }
  };
  reader.fields(
      node,
      joined(entry_fields(reader, guard, names),
             {{"match", match},
              {"except", except},
              {"during", [&](const Node& value) { guard.schedule.keep_to(read_week(reader, value), zone); }},
              from_field(reader, zone, guard.schedule),
              until_field(reader, zone, guard.schedule),
              {"container", reader.into(guard.container, read_guard_container)},
              {"offers", [&](const Node& value) {
                 reader.fields(value, offer_duration_fields(reader, guard.offers));
               }}}));
  return guard;
}

}  // namespace mpp::config
