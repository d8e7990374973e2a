#include <iomanip>
#include <sstream>

#include "policy/explain/explain.h"
#include "policy/explain/reporting.h"

namespace mpp {
namespace {

std::string ago_text(double time, double now) {
  const auto seconds = static_cast<long>(to_seconds(from_seconds(now - time)));
  return seconds < 120 ? std::to_string(seconds) + " s ago" : std::to_string(seconds / 60) + " min ago";
}

// Items whose text is empty are left out, and so is the title if all are.
void write_section(TextLines& out, const std::string& title, const auto& items, auto text_of) {
  bool titled = false;
  for (const auto& item : items) {
    const std::string text = text_of(item);
    if (text.empty()) continue;
    if (!std::exchange(titled, true)) out.add_heading(title);
    out.add("  " + text);
  }
}

void write_refusals(TextLines& out, const std::string& title, const report::Explanation& part, double now) {
  write_section(out, title, part.refusals(), [&](const auto& refusal) {
    return ago_text(refusal.time(), now) + ", " +
           (refusal.subject().empty() ? "" : words::quote(refusal.subject()) + " ") + "[" + refusal.reason() +
           "]: " + refusal.detail() +
           (refusal.has_line()
                ? " (" + words::quote(refusal.rule()) + ", line " + std::to_string(refusal.line()) + ")"
                : "");
  });
}

void write_rule(TextLines& out, const report::Explanation& explanation) {
  const report::Framework& framework = explanation.framework();
  if (framework.has_rule()) {
    std::string place = explanation.has_policy_file() ? " at " + explanation.policy_file() : "";
    if (framework.has_rule_line())
      place += (place.empty() ? " in line " : ":") + std::to_string(framework.rule_line());
    out.add_heading("Rule " + words::quote(framework.rule()) + place);
    for (const auto& skipped : explanation.skipped_rules()) {
      out.add("  not " + words::quote(skipped.rule()) + " (line " + std::to_string(skipped.line()) +
              "): " + skipped.why());
    }
  }
  write_section(out, "Roles", framework.roles(), [&](const report::Role& role) {
    return "asked " + role.asked() + (role.has_given() ? ", given " + role.given() : "") +
           (role.suppressed() ? " (suppressed)" : "") +
           (role.has_rule() && role.rule() != framework.rule() ? ", under rule " + words::quote(role.rule())
                                                               : "") +
           (role.has_refusal() ? ", gets no offers" : "") +
           (role.guards().empty() ? "" : ", with the guards " + words::join(role.guards()));
  });
}

void write_funnel(TextLines& out, const std::string& title, const report::Explanation& part) {
  if (part.funnel().empty() && !part.has_agents()) return;
  const auto row = [&](const std::string& at, const std::string& alone, const std::string& together,
                       const std::string& text) {
    std::ostringstream cells;
    cells << std::setw(6) << at << std::setw(7) << alone << std::setw(10) << together << "  " << text;
    out.add(cells.str());
  };
  const auto cell = [](bool present, int number) { return present ? std::to_string(number) : ""; };
  const bool known = part.has_agents();
  out.add_heading(title);
  row("line", "alone", "together", "test");
  if (known) row("", "", std::to_string(part.agents()), "in the cluster");
  for (const auto& step : part.funnel()) {
    row(cell(step.has_line(), step.line()), known ? cell(step.has_alone(), step.alone()) : "?",
        known ? std::to_string(step.together()) : "?",
        step.text() + (step.has_guard() ? "  (guard " + words::quote(step.guard()) + ")" : "") +
            (step.has_note() ? "  (" + step.note() + ")" : ""));
  }
  write_section(out, "Smallest change", part.remedies(), [](const auto& remedy) {
    return remedy.text() + ": lets " + words::count(remedy.agents(), "agent") + " through";
  });
}

void write_explanation(TextLines& out, const report::Explanation& explanation, double now) {
  const auto agents_in_roles = [](const report::Explanation& part) {
    return (part.roles_size() == 1 ? "Agents in role " : "Agents in roles ") + words::some_of(part.roles());
  };
  const report::Framework& framework = explanation.framework();
  out.add("Framework " + words::quote(framework.name()) +
          (framework.id().empty() ? "" : " (" + framework.id() + ")") + ": " + framework.state());
  out.add(explanation.verdict());
  write_rule(out, explanation);
  write_funnel(out, explanation.other_roles().empty() ? "Agents" : agents_in_roles(explanation), explanation);
  for (const report::Explanation& part : explanation.other_roles())
    write_funnel(out, agents_in_roles(part) + ", under rule " + words::quote(part.framework().rule()), part);
  for (const report::Explanation& part : explanation.audited()) {
    const std::string entry = words::quote(part.framework().rule());
    write_funnel(out, "Agents if " + entry + " were enforced", part);
    write_refusals(out, "Recent launches that " + entry + " would refuse", part, now);
  }
  write_section(out, "Also", explanation.causes(), [&](const auto& cause) {
    return explanation.verdict().find(cause.text()) == std::string::npos ? cause.text() : "";
  });
  write_section(out, "Recently dropped offers", explanation.drops(), [&](const auto& drops) {
    const std::string cause = drops.has_constraint() ? "for " + drops.constraint()
                              : drops.has_text()     ? "because the agent " + drops.text()
                                                     : "for " + drops.reason();
    return std::to_string(drops.offers()) +
           (drops.audit() ? " would be dropped under " + words::quote(drops.rule()) + ", " : " ") + cause +
           "; the last was for agent " + drops.last_agent() + ", " + ago_text(drops.last_time(), now);
  });
  write_refusals(out, "Recent refusals", explanation, now);
}

}  // namespace

std::string to_text(const report::Explanations& explanations) {
  TextLines out;
  for (const report::Explanation& explanation : explanations.explanations()) {
    if (!out.text.empty()) out.add_heading(std::string(72, '-'));
    write_explanation(out, explanation, explanations.time());
  }
  if (const int more = explanations.matches() - explanations.explanations_size(); more > 0) {
    out.add_heading("The question also fits " + words::count(more, "other framework") +
                    ". Ask for one by its id.");
    for (const report::Framework& other : explanations.others())
      out.add("  " + words::quote(other.name()) + " (" + other.id() + "): " + other.state());
  }
  return out.text;
}

}  // namespace mpp
