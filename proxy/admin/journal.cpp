#include "proxy/admin/journal.h"

#include <spdlog/spdlog.h>

#include "policy/explain/clipped.h"
#include "policy/orders/order.pb.h"
#include "policy/text/words.h"
#include "proxy/admin/decision_log.h"
#include "proxy/admin/decisions.h"

namespace mpp {
namespace {

constexpr auto kSumInterval = std::chrono::minutes(1);
// For one framework in one interval. The metrics and the decision log still get every finding.
constexpr std::size_t kMaxRemarks = 20;
// In one interval, for the log and the decision log: anybody who reaches a port can be turned away under ever
// new names. The metrics still get each one.
constexpr std::size_t kMaxLoggedRejections = 1000;

// "from 10.0.0.7, principal 'ann', roles: dev as logs".
std::string applicant_text(const Finding& finding) {
  std::string text = "from " + finding.framework.peer().source();
  if (const std::string* principal = Applicant{finding.info(), finding.framework.peer()}.principal())
    text += ", principal " + words::quote(*principal);
  std::vector<std::string> roles;
  for (const auto& [asked, real] : asked_and_real_roles(finding))
    roles.push_back(real.empty() || real == asked ? asked : asked + " as " + real);
  return roles.empty() ? text : text + ", roles: " + words::some_of(roles);
}

void log_finding(const Finding& finding, bool last) {
  std::string who = "framework " + words::quote(finding.info().name());
  if (!finding.framework_id().empty()) who += " (" + words::printable(clipped(finding.framework_id())) + ")";
  const std::string rule = title_of(finding.entry);
  std::string what;
  if (!finding.subject.empty()) what += " " + words::quote(finding.subject);
  const bool subscribed = finding.kind == Finding::Kind::kSubscribed;
  if (!finding.detail.empty())
    what += (subscribed ? ", roles: " : ": ") + words::printable(clipped(finding.detail));
  if (finding.kind == Finding::Kind::kRejection) what += " (" + applicant_text(finding) + ')';
  if (last) what += " (no more of its findings are logged this minute)";

  if (subscribed) {
    spdlog::info("{} from {} gets {}{}", who, finding.framework.peer().source(), rule, what);
  } else if (finding.kind == Finding::Kind::kNote) {
    spdlog::warn("{} under {}, task{}", who, rule, what);
  } else if (finding.kind == Finding::Kind::kTaskEnded) {
    spdlog::warn("ending a task of {} [{}]{}", who, finding.reason, what);
  } else if (finding.kind == Finding::Kind::kOfferTakenBack) {
    spdlog::info("{} held an offer too long under {}, and the proxy took it back: agent{}", who, rule, what);
  } else if (finding.kind == Finding::Kind::kAudit || finding.kind == Finding::Kind::kAuditedOffer) {
    spdlog::info("audit of {} under {} [{}]{}", who, rule, finding.reason, what);
  } else {
    spdlog::warn("refused {} under {} [{}]{}", who, rule, finding.reason, what);
  }
}

report::Decision order_decision(report::Decision decision, const Order& order, const std::string& author) {
  decision.set_rule(order.name());
  if (!author.empty()) decision.set_author(author);
  decision.set_reason(order.reason());
  decision.set_detail("it " + order.effect() + ", and ends " + (order.has_until() ? "at " : "") +
                      order.ends());
  if (order.has_framework_id()) decision.set_framework_id(order.framework_id());
  return decision;
}

}  // namespace

Journal::Journal(net::Loop& loop, Metrics& metrics, const std::string& decision_log)
    : loop_(loop), metrics_(metrics), sums_timer_(loop, [this] { record_sums(); }) {
  if (!decision_log.empty()) {
    decisions_ = std::make_unique<DecisionLog>(
        loop, decision_log, [this](std::size_t lines) { metrics_.count_lost_decisions(lines); });
  }
  sums_timer_.start(kSumInterval);
}

Journal::~Journal() { record_sums(); }

void Journal::policy_loaded(std::shared_ptr<const Policy> policy) {
  const bool reload = recent_.policy() != nullptr;
  record_sums();
  if (reload) metrics_.count_reload("");
  spdlog::info("{} the policy {} (hash {}, rules: {})", reload ? "reloaded" : "loaded",
               words::printable(policy->file), policy->hash, policy->rules.size());
  if (decisions_) {
    report::Decision decision = new_decision(loop_.now(), reload ? "reload" : "start", policy->hash);
    if (reload) decision.set_result("ok");
    decision.set_subject(policy->file);
    decisions_->append(decision);
  }
  metrics_.set_policy(policy);
  recent_.set_policy(std::move(policy), loop_.now());
}

void Journal::policy_refused(const std::string& error) {
  metrics_.count_reload(error);
  spdlog::error("the policy file is refused, and the last good one stays in force:\n{}", error);
  if (!decisions_) return;
  const auto& in_force = recent_.policy();
  report::Decision decision = new_decision(loop_.now(), "reload", in_force ? in_force->hash : "");
  decision.set_result("error");
  decision.set_detail(error);
  decisions_->append(decision);
}

void Journal::order_given(const OrderAnswer& given) {
  const Order& order = given.order();
  const report::Decision decision =
      order_decision(new_decision(loop_.now(), "order", recent_.policy()->hash), order, order.author());
  spdlog::info("{} gave the order {} ({}): {}; it selects {}", words::quote(order.author()), order.name(),
               order.reason(), decision.detail(), given.selects());
  if (decisions_) decisions_->append(decision);
}

void Journal::order_ended(const Order& order, const char* result, const std::string& author) {
  spdlog::info("the order {} has ended: {}{}", order.name(), result,
               author.empty() ? "" : " by " + words::quote(author));
  report::Decision decision =
      order_decision(new_decision(loop_.now(), "order_end", recent_.policy()->hash), order, author);
  decision.set_result(result);
  if (decisions_) decisions_->append(decision);
}

void Journal::reopen() {
  record_sums();
  if (decisions_) decisions_->reopen();
}

void Journal::report(const Finding& finding) {
  metrics_.report(finding);
  const std::size_t remarks = recent_.note(finding, loop_.now());
  if (finding.kind == Finding::Kind::kRejection && ++rejections_ > kMaxLoggedRejections) {
    if (rejections_ == kMaxLoggedRejections + 1)
      spdlog::warn("no more refused subscriptions are logged this minute");
    return;
  }
  if (remarks > 0 && remarks <= kMaxRemarks) log_finding(finding, remarks == kMaxRemarks);
  if (!decisions_) return;
  if (const auto decision = decision_of(finding, loop_.now())) decisions_->append(*decision);
}

void Journal::task_ended(const EndedTask& ended) {
  if (decisions_) decisions_->append(task_end_decision(ended, recent_.policy()->hash, loop_.now()));
}

void Journal::record_sums() {
  const Time now = loop_.now();
  rejections_ = 0;
  recent_.take_sums(now, [&](const RecentFindings::History& history, const RecentFindings::Tally& tally,
                             std::int64_t offers) {
    if (!decisions_) return;
    const report::Explanation::Drops& drops = tally.drops;
    report::Decision decision =
        new_decision(now, drops.audit() ? "audit" : "dropped_offers", tally.policy_hash);
    decision.set_rule(drops.rule());
    decision.set_framework_id(history.id);
    decision.set_framework(history.name);
    decision.set_reason(drops.reason());
    if (drops.has_constraint()) decision.set_constraint(drops.constraint());
    if (drops.has_line()) decision.set_line(drops.line());
    decision.set_subject(drops.last_agent());
    decision.set_offers(offers);
    decisions_->append(decision);
  });
  sums_timer_.start(kSumInterval);
}

}  // namespace mpp
