#pragma once

#include "metrics/metrics.h"
#include "policy/explain/recent_findings.h"
#include "proxy/admin/gate.h"
#include "proxy/net/lanes.h"
#include "proxy/scheduler/authentication.h"

namespace mpp {

// Answers the questions that take a look at every agent or framework, without holding the loop up.
class Inquiries {
 public:
  using Call = AdminGate::Call;

  Inquiries(net::Loop& loop, Metrics& metrics, const RecentFindings& recent)
      : loop_(loop), metrics_(metrics), recent_(recent) {}

  // Null on a standby. Whatever waits is answered from the new one.
  void set_governor(const Governor* governor);

  void scrape(const Call& call);
  // `active_proxy` is set on a standby that knows of one.
  void status(const Call& call, const std::string& active_proxy);
  // These two are not for a standby.
  void usage(const Call& call) const;
  void explain(const Call& call);
  // `explain --mine`, which comes to a listener for frameworks. Anybody may ask it, so these answers together
  // get a tenth of the loop's time, and then 429.
  void explain_own(http::Request request, const Caller& caller, Peer user, const http::ExchangePtr& exchange);

 private:
  void after_survey(net::Task answer);
  void release_waiting();
  Job answer_explain(Call call, std::optional<Peer> user);

  net::Loop& loop_;
  Metrics& metrics_;
  const RecentFindings& recent_;
  const Governor* governor_ = nullptr;
  unsigned governors_ = 0;  // counts the calls of `set_governor`, so that a paused job can tell of one
  std::vector<net::Task> waiting_;  // for the survey
  net::JobRunner survey_{loop_};
  net::Timer patience_{loop_, [this] { release_waiting(); }};
  net::Lanes explanations_{loop_};
  Time paid_off_;  // until then, users' answers have had more than a tenth of the loop's time
};

}  // namespace mpp
