#include <set>

#include "policy/analysis/survey.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Sets the row's key and holder, and returns the holder in words.
std::string name_holder(const Bound& bound, const Usage::Holder& holder, const ClusterView& view,
                        report::Check::ExceededLimit& row) {
  const auto named = [&](const char* noun, const std::string& name) {
    row.set_holder(name);
    return noun + words::quote(name);
  };
  row.set_key(bound.quota ? "quota" : std::string(name_of(bound.limit->scope)));
  if (bound.quota) return named("role ", bound.quota->role);
  switch (bound.limit->scope) {
    case Limit::Scope::kFramework:
      row.set_holder(holder.framework);
      return "framework " + words::quote(view.framework(holder.framework)->framework_info().name());
    case Limit::Scope::kPrincipal:
      return named("principal ", holder.charges.principal) + (row.holder().empty() ? " (none)" : "");
    case Limit::Scope::kUser:
      return named("user ", holder.charges.user);
    case Limit::Scope::kRole:
      return named("role ", holder.role);
    case Limit::Scope::kTotal:
      break;
  }
  return "the use of all its frameworks";
}

void warn_of_totals_that_never_fill(Survey& survey) {
  const Amounts cluster = survey.view.agent_list().active_totals();
  for (const Entry* entry : entries_of(*survey.policy)) {
    for (const Limit& limit : entry->limits) {
      for (const auto& [name, most] : limit.most) {
        const Milli all = amount_in(cluster, name);
        if (!limit.reclaim || all == 0 || most < all) continue;
        survey.warn(limit.place,
                    title_of(*entry) + " cannot reclaim " + name +
                        ", as a newcomer starts on what lies outside the 'total'; set that below the " +
                        milli_text(all) + " that the agents have");
      }
    }
  }
}

}  // namespace

void survey_limits(Survey& survey) {
  warn_of_totals_that_never_fill(survey);
  Ledgers& ledgers = survey.ledgers;
  // A framework with no task still holds its reservations.
  std::vector<std::shared_ptr<Usage::Holder>> held;
  for (const auto& [id, framework] : survey.frameworks) {
    for (const auto& [real, asked] : framework.asked_by_real) held.push_back(ledgers.usage.hold(id, real));
  }

  std::set<const Usage::Account*> seen;
  for (const auto& [key, holder] : ledgers.usage.holders()) {
    for (std::size_t index = 0; index < holder.accounts.size(); ++index) {
      const Bound& bound = holder.charges.bounds[index];
      const Usage::Account& account = *holder.accounts[index];
      if (bound.pool || !seen.insert(&account).second) continue;
      report::Check::ExceededLimit row;
      std::vector<std::string> figures;
      for (const auto& [name, left] : ledgers.usage.left(holder, index)) {
        if (left >= 0) continue;
        const Milli used = amount_in(account.used, name), most = amount_in(account.most, name);
        (*row.mutable_used())[name] = from_milli(used);
        (*row.mutable_limit())[name] = from_milli(most);
        figures.push_back(milli_text(used) + ' ' + name + " against " + milli_text(most));
      }
      if (figures.empty()) continue;
      if (bound.entry) row.set_entry(bound.entry->name);
      row.set_audit(bound.audited());
      std::set<std::string> ids;
      for (const Usage::Holder* sharer : account.holders) ids.insert(sharer->framework);
      row.mutable_framework_ids()->Assign(ids.begin(), ids.end());
      survey.warn(bound.quota ? bound.quota->place : bound.limit->place,
                  name_holder(bound, holder, survey.view, row) + " is above " + bound.text() +
                      (bound.audited() ? ", which is only audited: " : ": ") + words::join(figures));
      *survey.out.add_exceeded_limits() = std::move(row);
    }
  }
}

}  // namespace mpp
