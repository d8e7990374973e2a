#include "policy/explain/recent_findings.h"

#include <algorithm>

#include "policy/engine/decision.h"
#include "policy/engine/reason.h"
#include "policy/engine/terms.h"
#include "policy/explain/clipped.h"

namespace mpp {
namespace {

report::Explanation::Drops& drops_for(RecentFindings::History& history, const Finding& finding) {
  const std::string& hash = finding.policy.hash;
  const std::string_view text = finding.constraint != nullptr ? finding.constraint->text : std::string_view();
  const bool audit = finding.kind == Finding::Kind::kAuditedOffer;
  for (RecentFindings::Tally& tally : history.tallies) {
    report::Explanation::Drops& drops = tally.drops;
    if (drops.constraint() == text && drops.reason() == finding.reason && drops.audit() == audit &&
        drops.rule() == finding.entry.name && tally.policy_hash == hash)
      return drops;
  }
  report::Explanation::Drops& drops = history.tallies.emplace_back(RecentFindings::Tally{hash}).drops;
  drops.set_rule(finding.entry.name);
  drops.set_audit(audit);
  drops.set_reason(std::string(finding.reason));
  for (const ReasonRow& row : reasons()) {
    if (row.name == finding.reason && !row.failing.empty())
      drops.set_text(phrase(row.failing, {row.reason, &finding.entry}));
  }
  if (!text.empty()) drops.set_constraint(std::string(text));
  if (!text.empty() && finding.constraint->place.line > 0) drops.set_line(finding.constraint->place.line);
  return drops;
}

RecentFindings::Refusal refusal_of(const Finding& finding, Time now) {
  RecentFindings::Refusal refusal;
  refusal.set_time(epoch_seconds(now));
  refusal.set_reason(std::string(finding.reason));
  refusal.set_subject(clipped(finding.subject));
  refusal.set_detail(clipped(finding.detail));
  refusal.set_rule(finding.entry.name);
  if (finding.entry.place.line > 0) refusal.set_line(finding.entry.place.line);
  return refusal;
}

bool is_about_launch(const Finding& audited) {
  return audited.reason == row_of(Reason::kContainer).audit_kind ||
         audited.reason == row_of(Reason::kTasks).audit_kind;
}

bool same_applicant(const FrameworkRecord& kept, const FrameworkRecord& seen) {
  // Users of one host give their shells the same name.
  const auto principal_of = [](const FrameworkRecord& record) {
    const std::string* principal = Applicant{record.asked().framework_info(), record.peer()}.principal();
    return principal != nullptr ? std::string_view(*principal) : std::string_view();
  };
  const std::string& user = kept.asked().framework_info().user();
  return (user.empty() || user == seen.asked().framework_info().user()) &&
         (principal_of(kept).empty() || principal_of(kept) == principal_of(seen)) &&
         kept.asked().framework_info().name() == clipped(seen.asked().framework_info().name()) &&
         kept.peer().source() == seen.peer().source() && kept.peer().listener() == seen.peer().listener();
}

// The parts of a subscription that `match` reads. If its FrameworkInfo is too large, only the name and peer.
FrameworkRecord abridged(const FrameworkRecord& record, const Terms* terms) {
  constexpr std::size_t kMaxBytes = 64 << 10;
  const mesos::FrameworkInfo& info = record.asked().framework_info();
  FrameworkRecord kept;
  *kept.mutable_peer() = record.peer();
  mesos::FrameworkInfo& kept_info = *kept.mutable_asked()->mutable_framework_info();
  if (info.ByteSizeLong() <= kMaxBytes) {
    kept_info = info;
    for (const auto& [asked, real] : terms != nullptr ? terms->real_roles() : RoleNames())
      (*kept.mutable_real_roles())[asked] = clipped(real);
  }
  kept_info.set_name(clipped(info.name()));
  return kept;
}

}  // namespace

void RecentFindings::set_policy(std::shared_ptr<const Policy> policy, Time now) {
  policy_ = std::move(policy);
  policy_time_ = now;
}

std::size_t RecentFindings::note(const Finding& finding, Time now) {
  if (finding.kind == Finding::Kind::kRewrite) return 0;
  if (finding.kind == Finding::Kind::kRejection) {
    return note_rejection(finding, now);
  }
  // Before the master has given an id there is nothing to file a finding under.
  if (finding.framework_id().empty()) return 1;

  History& history = touch(finding, now);
  if (finding.kind == Finding::Kind::kOfferForwarded) {
    history.last_offer = now;
    return 0;
  }
  if (finding.kind == Finding::Kind::kOfferDropped || finding.kind == Finding::Kind::kAuditedOffer) {
    report::Explanation::Drops& drops = drops_for(history, finding);
    drops.set_last_time(epoch_seconds(now));
    drops.set_last_agent(clipped(finding.subject));
    drops.set_offers(drops.offers() + 1);
    return drops.audit() && drops.offers() == 1 ? 1 : 0;
  }
  if (finding.kind == Finding::Kind::kSubscribed) {
    history.name = clipped(finding.info().name());
    std::erase_if(rejections_,
                  [&](const Rejection& old) { return same_applicant(old.record, finding.framework); });
  } else if (finding.kind == Finding::Kind::kRefusal) {
    if (history.refusals.size() == kMaxRefusals) history.refusals.erase(history.refusals.begin());
    history.refusals.push_back(refusal_of(finding, now));
  } else if (finding.kind == Finding::Kind::kAudit && finding.objects && is_about_launch(finding)) {
    const auto is_of_entry = [&](const AuditedRefusal& kept) {
      return kept.refusal.rule() == finding.entry.name;
    };
    if (static_cast<std::size_t>(std::ranges::count_if(history.audited, is_of_entry)) == kMaxRefusals) {
      history.audited.erase(std::ranges::find_if(history.audited, is_of_entry));
    } else if (history.audited.size() == 4 * kMaxRefusals) {
      history.audited.erase(history.audited.begin());
    }
    history.audited.push_back({finding.policy.hash, refusal_of(finding, now)});
  }
  return ++history.remarks;
}

RecentFindings::History& RecentFindings::touch(const Finding& finding, Time now) {
  // Offers come in batches for one framework, so most calls need no lookup.
  if (histories_.empty() || histories_.front().id != finding.framework_id()) {
    if (const auto found = by_id_.find(finding.framework_id()); found != by_id_.end()) {
      histories_.splice(histories_.begin(), histories_, found->second);
    } else {
      if (histories_.size() == kMaxFrameworks) {
        by_id_.erase(histories_.back().id);
        histories_.pop_back();
      }
      histories_.push_front({.id = finding.framework_id(), .name = clipped(finding.info().name())});
      by_id_.emplace(histories_.front().id, histories_.begin());
    }
  }
  histories_.front().touched = now;
  return histories_.front();
}

std::size_t RecentFindings::note_rejection(const Finding& finding, Time now) {
  const FrameworkRecord& record = finding.framework;
  std::size_t remarks = 1;
  const auto earlier = std::ranges::find_if(
      rejections_, [&](const Rejection& old) { return same_applicant(old.record, record); });
  if (earlier != rejections_.end()) {
    remarks += earlier->remarks;
    rejections_.erase(earlier);
  } else if (rejections_.size() == kMaxRejections) {
    rejections_.pop_front();
  }
  rejections_.push_back({now, abridged(record, finding.terms), policy_, finding.reason, finding.rule.name,
                         clipped(finding.detail), remarks});
  return remarks;
}

void RecentFindings::take_sums(Time now,
                               const std::function<void(const History&, const Tally&, std::int64_t)>& take) {
  const double oldest = epoch_seconds(now - kKept);
  for (History& history : histories_) {
    history.remarks = 0;
    for (Tally& tally : history.tallies) {
      if (tally.drops.offers() > tally.reported) take(history, tally, tally.drops.offers() - tally.reported);
      tally.reported = tally.drops.offers();
    }
    std::erase_if(history.tallies, [&](const Tally& tally) { return tally.drops.last_time() < oldest; });
    std::erase_if(history.refusals, [&](const Refusal& refusal) { return refusal.time() < oldest; });
  }
  while (!histories_.empty() && now - histories_.back().touched > kKept) {
    by_id_.erase(histories_.back().id);
    histories_.pop_back();
  }
  std::erase_if(rejections_, [&](const Rejection& rejection) { return now - rejection.time > kKept; });
  for (Rejection& rejection : rejections_) rejection.remarks = 0;
}

const RecentFindings::History* RecentFindings::history(const std::string& framework_id) const {
  const auto found = by_id_.find(framework_id);
  return found == by_id_.end() ? nullptr : &*found->second;
}

}  // namespace mpp
