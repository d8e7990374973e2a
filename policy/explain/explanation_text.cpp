#include <iomanip>
#include <sstream>

#include "policy/explain/explain.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

class ExplanationText {
 public:
  ExplanationText(const report::Explanation& explanation, double now, std::string& out)
      : explanation_(explanation), now_(now), out_(out) {}

  void write() {
    const report::Framework& framework = explanation_.framework();
    line("Framework " + words::quote(framework.name()) +
         (framework.id().empty() ? "" : " (" + framework.id() + ")") + ": " + framework.state());
    line(explanation_.verdict());
    write_rule(framework);
    write_funnel(explanation_,
                 explanation_.other_roles().empty() ? "Agents" : "Agents in " + roles_text(explanation_));
    for (const report::Explanation& part : explanation_.other_roles()) {
      write_funnel(part,
                   "Agents in " + roles_text(part) + ", under rule " + words::quote(part.framework().rule()));
    }
    for (const report::Explanation& part : explanation_.audited()) {
      write_funnel(part, "Agents if " + words::quote(part.framework().rule()) + " were enforced");
      write_refusals("Recent launches that " + words::quote(part.framework().rule()) + " would refuse", part);
    }
    section("Also", explanation_.causes(), [&](const auto& cause) {
      return explanation_.verdict().find(cause.text()) == std::string::npos ? cause.text() : "";
    });
    section("Recently dropped offers", explanation_.drops(), [&](const auto& drops) {
      const std::string cause = drops.has_constraint() ? "for " + drops.constraint()
                                : drops.has_text()     ? "because the agent " + drops.text()
                                                       : "for " + drops.reason();
      return std::to_string(drops.offers()) +
             (drops.audit() ? " would be dropped under " + words::quote(drops.rule()) + ", " : " ") + cause +
             "; the last was for agent " + drops.last_agent() + ", " + ago(drops.last_time());
    });
    write_refusals("Recent refusals", explanation_);
  }

 private:
  void write_refusals(const std::string& title, const report::Explanation& part) {
    section(title, part.refusals(), [&](const auto& refusal) {
      return ago(refusal.time()) + ", " +
             (refusal.subject().empty() ? "" : words::quote(refusal.subject()) + " ") + "[" +
             refusal.reason() + "]: " + refusal.detail() +
             (refusal.has_line()
                  ? " (" + words::quote(refusal.rule()) + ", line " + std::to_string(refusal.line()) + ")"
                  : "");
    });
  }

  void line(const std::string& text) { out_ += words::printable(text) + '\n'; }

  // Items whose text is empty are left out, and so is the title if all are.
  void section(const std::string& title, const auto& items, auto text_of) {
    bool titled = false;
    for (const auto& item : items) {
      const std::string text = text_of(item);
      if (text.empty()) continue;
      if (!std::exchange(titled, true)) out_ += '\n' + title + '\n';
      line("  " + text);
    }
  }

  [[nodiscard]] std::string ago(double time) const {
    const auto seconds = static_cast<long>(to_seconds(from_seconds(now_ - time)));
    return seconds < 120 ? std::to_string(seconds) + " s ago" : std::to_string(seconds / 60) + " min ago";
  }

  void write_rule(const report::Framework& framework) {
    if (framework.has_rule()) {
      std::string place = explanation_.has_policy_file() ? " at " + explanation_.policy_file() : "";
      if (framework.has_rule_line())
        place += (place.empty() ? " in line " : ":") + std::to_string(framework.rule_line());
      line("");
      line("Rule " + words::quote(framework.rule()) + place);
      for (const auto& skipped : explanation_.skipped_rules()) {
        line("  not " + words::quote(skipped.rule()) + " (line " + std::to_string(skipped.line()) +
             "): " + skipped.why());
      }
    }
    section("Roles", framework.roles(), [&](const report::Role& role) {
      return "asked " + role.asked() + (role.has_given() ? ", given " + role.given() : "") +
             (role.suppressed() ? " (suppressed)" : "") +
             (role.has_rule() && role.rule() != framework.rule() ? ", under rule " + words::quote(role.rule())
                                                                 : "") +
             (role.has_refusal() ? ", gets no offers" : "") +
             (role.guards().empty() ? "" : ", with the guards " + words::join(role.guards()));
    });
  }

  static std::string roles_text(const report::Explanation& part) {
    return (part.roles_size() == 1 ? "role " : "roles ") + words::some_of(part.roles());
  }

  void write_funnel(const report::Explanation& part, const std::string& title) {
    if (part.funnel().empty() && !part.has_agents()) return;
    const auto row = [&](const std::string& at, const std::string& alone, const std::string& together,
                         const std::string& text) {
      std::ostringstream cells;
      cells << std::setw(6) << at << std::setw(7) << alone << std::setw(10) << together << "  " << text;
      line(cells.str());
    };
    const auto cell = [](bool present, int number) { return present ? std::to_string(number) : ""; };
    const bool known = part.has_agents();
    line("");
    line(title);
    row("line", "alone", "together", "test");
    if (known) row("", "", std::to_string(part.agents()), "in the cluster");
    for (const auto& step : part.funnel()) {
      row(cell(step.has_line(), step.line()), known ? cell(step.has_alone(), step.alone()) : "?",
          known ? std::to_string(step.together()) : "?",
          step.text() + (step.has_guard() ? "  (guard " + words::quote(step.guard()) + ")" : "") +
              (step.has_note() ? "  (" + step.note() + ")" : ""));
    }
    section("Smallest change", part.remedies(), [](const auto& remedy) {
      return remedy.text() + ": lets " + words::count(remedy.agents(), "agent") + " through";
    });
  }

  const report::Explanation& explanation_;
  double now_;
  std::string& out_;
};

}  // namespace

std::string to_text(const report::Explanations& explanations) {
  std::string out;
  for (const report::Explanation& explanation : explanations.explanations()) {
    if (!out.empty()) out += '\n' + std::string(72, '-') + '\n';
    ExplanationText(explanation, explanations.time(), out).write();
  }
  if (const int more = explanations.matches() - explanations.explanations_size(); more > 0) {
    out += "\nThe question also fits " + words::count(more, "other framework") + ". Ask for one by its id.\n";
    for (const report::Framework& other : explanations.others())
      out += words::printable("  " + words::quote(other.name()) + " (" + other.id() + "): " + other.state()) +
             '\n';
  }
  return out;
}

}  // namespace mpp
