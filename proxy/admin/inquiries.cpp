#include "proxy/admin/inquiries.h"

#include "policy/explain/explain.h"
#include "policy/explain/usage_report.h"
#include "proxy/admin/api.h"
#include "proxy/admin/status.h"
#include "proxy/net/contain.h"

namespace mpp {
namespace {

constexpr std::size_t kMostUsageRows = 10'000;

http::Response not_active() { return http::text_response(503, "this proxy is not the active one\n"); }

http::Response too_many_users() {
  http::Response response = http::text_response(429, "Too many users ask at once. Try again in a moment.");
  response.headers.add("Retry-After", "1");
  return response;
}

std::string none_of_own(const Peer& user, const std::string& wanted) {
  if (!wanted.empty()) return "none of your frameworks has this id or name";
  if (user.has_principal()) return "the proxy knows no framework of this principal";
  return "the proxy knows no framework that came from " + user.source() +
         " without credentials; for one that has some, give --principal and --secret-file";
}

}  // namespace

void Inquiries::set_governor(const Governor* governor) {
  governor_ = governor;
  ++governors_;
  survey_.stop();
  release_waiting();
}

// Answers once agents and starved frameworks are counted anew, or after two seconds with the last counts.
void Inquiries::after_survey(net::Task answer) {
  if (governor_ == nullptr) return answer();
  if (waiting_.empty()) patience_.start(std::chrono::seconds(2));
  waiting_.push_back(std::move(answer));
  if (!survey_.busy()) survey_.start(metrics_.survey(*governor_, loop_.now()), [this] { release_waiting(); });
}

void Inquiries::release_waiting() {
  patience_.stop();
  for (const net::Task& answer : std::exchange(waiting_, {})) net::contain(answer);
}

void Inquiries::scrape(const Call& call) {
  after_survey([this, call] {
    const char* const type = "text/plain; version=0.0.4; charset=utf-8";
    call.respond({200, {{"Content-Type", type}}, metrics_.scrape(governor_, loop_.now())});
  });
}

void Inquiries::status(const Call& call, const std::string& active_proxy) {
  after_survey([this, call, active_proxy] {
    const std::string filter = http::query_parameter(call.request.query, "filter").value_or("");
    report::Status report = status_report(metrics_.condition(), governor_, recent_, filter, loop_.now());
    if (!active_proxy.empty()) report.set_active_proxy(active_proxy);
    call.respond(report_response(report));
  });
}

void Inquiries::usage(const Call& call) const {
  const auto by = Grouping::parse(http::query_parameter(call.request.query, "by").value_or("rule"));
  call.respond(by ? report_response(usage_report(*governor_, *by, kMostUsageRows, loop_.now()))
                  : http::text_response(400, "'by' must be " + std::string(kGroupings) + '\n'));
}

void Inquiries::explain(const Call& call) {
  if (!http::query_parameter(call.request.query, "framework"))
    return call.respond(http::text_response(400, "name a framework: /api/explain?framework=ID_OR_NAME\n"));
  explanations_.add("administrators", 0, nullptr, answer_explain(call, std::nullopt));
}

void Inquiries::explain_own(http::Request request, const Caller& caller, Peer user,
                            const http::ExchangePtr& exchange) {
  std::string().swap(request.body);
  const Call call{std::move(request), exchange};
  if (call.request.method != "GET") return call.respond({405, {{"Allow", "GET"}}});
  if (caller.verified) {
    user.set_principal(*caller.principal);
  } else if (governor_ != nullptr && (caller.principal || caller.opaque)) {
    return call.respond(unauthorized({}, caller.admitted
                                             ? "The proxy has no credentials_file, so it cannot verify a "
                                               "principal. Ask its administrator to run explain"
                                             : "Unknown principal or wrong secret"));
  }
  explanations_.add("users", 0, nullptr, answer_explain(call, std::move(user)));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own its arguments
Job Inquiries::answer_explain(Call call, std::optional<Peer> user) {
  constexpr int kShareOfTime = 10;
  constexpr std::chrono::seconds kCredit{1};
  const Time started = loop_.now();
  if (governor_ == nullptr) co_return call.respond(not_active());
  if (user && paid_off_ > started + kCredit) co_return call.respond(too_many_users());

  const std::string wanted = http::query_parameter(call.request.query, "framework").value_or("");
  const ProxyCondition& condition = metrics_.condition();
  const Evidence evidence{*governor_,           recent_, condition.upkeep, condition.master_up,
                          condition.view_error, started};
  const unsigned governors = governors_;
  report::Explanations found;
  Job steps[] = {find_starved_frameworks(*governor_, started),
                 mpp::explain(evidence, user ? &*user : nullptr, wanted, found)};
  for (Job& job : steps) {
    while (governors == governors_ && call.exchange->is_open() && job.step()) co_yield Job::kPause;
  }
  if (user) paid_off_ = std::max(paid_off_, started) + kShareOfTime * (loop_.now() - started);
  if (governors != governors_) co_return call.respond(not_active());
  call.respond(found.matches() > 0
                   ? report_response(found)
                   : no_match(404, user ? none_of_own(*user, wanted) : no_such_framework(evidence, wanted)));
}

}  // namespace mpp
