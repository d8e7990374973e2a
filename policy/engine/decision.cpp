#include "policy/engine/decision.h"

#include "policy/text/words.h"

namespace mpp {

double filter_seconds(const Decision& decision) {
  constexpr double kLongFilter = 3600;  // a reload lifts it, and so does a change of attributes
  return decision.lasting ? kLongFilter : row_of(decision.reason).filter_seconds;
}

std::string phrase(std::string_view text, const Decision& decision) {
  std::string filled(text);
  if (const std::size_t gap = filled.find("{}"); gap != std::string::npos && decision.entry) {
    filled.replace(gap, 2, words::quote(decision.entry->name));
  }
  return filled;
}

std::string agent_text(const Decision& decision, const AgentFacts& agent) {
  const Constraint* failed = decision.constraint;
  if (!failed) return phrase(row_of(decision.reason).failing, decision);
  return "fails " + words::quote(failed->text) + " on " + to_text(failed->place) + ": " +
         actual_text(*failed, agent);
}

}  // namespace mpp
