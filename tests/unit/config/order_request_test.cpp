#include "config/order_request.h"

#include <gmock/gmock.h>

#include "policy/orders/entries.h"
#include "tests/unit/policy/notation.h"
#include "tests/unit/policy/policies.h"

namespace mpp::config {
namespace {

// What the order does and when it ends, or why it is refused. It is 2027-01-01T12:00Z.
std::string outcome_of_order(const std::string& request) {
  const auto policy = testing::policy_of("timezone: Europe/Berlin");
  const auto read = read_order(testing::proto<OrderRequest>("reason: 'x' " + request), *policy,
                               Time(std::chrono::seconds(1'798'804'800)));
  if (const auto* error = std::get_if<std::string>(&read)) return *error;
  const Order order = described(StandingOrder(std::get<Order>(read)).order, *policy);
  return order.effect() + " | " + order.ends();
}

TEST(ReadOrder, TakesWhatMakesSenseAndSaysWhatDoesNot) {
  const std::string hold = "kind: 'hold' selector: 'user=ann' ";
  const std::string reserve = "kind: 'reserve' duration: '2h' role: 'ml' ";
  const std::pair<std::string, const char*> cases[] = {
      {hold + "duration: '90m'", "holds user=ann | 2027-01-01 14:30:00 CET"},
      {hold + "until: '2027-01-02'", "| 2027-01-03 00:00:00 CET"},
      {hold, "hold needs --for or --until"},
      {hold + "duration: '0'", "end before it has begun"},
      {hold + "until: '2026-12-31'", "end before it has begun"},
      {hold + "until: '9999-12-31'", "ten years"},
      {hold + "duration: 'soon'", "--for: "},
      {hold + "duration: '1h' until: '2027-01-02'", "not both"},
      {hold + "duration: '1h' role: 'ml'", "only reserve"},
      {"kind: 'hold' duration: '1h' selector: 'ann'", "is not a selector"},
      {"kind: 'hold' duration: '1h' selector: 'user='", "is not a selector"},
      {"kind: 'hold' duration: '1h' selector: 'task=t'", "not held"},
      {"kind: 'evict' selector: 'task=a=b'", "of task=a=b | when its tasks have ended"},
      {"kind: 'evict' selector: 'task=t' duration: '1h'", "not held"},
      {"kind: 'drain'", "must be hold, evict or reserve"},
      {reserve + "each: 'agent' count: 3 evict_after: '1h'",
       "reserves 3 whole agents for role 'ml', and ends tasks that are in the way after 1h"},
      {reserve + "each: ' cpus:4; mem:16384;' constraints: 'rack in (r1, r2)'",
       "reserves 1 x (cpus 4, mem 16384) for role 'ml' where rack in (r1, r2)"},
      {reserve + "each: 'agent' from: '2027-02-01'",
       "from 2027-02-01 00:00:00 CET | 2027-02-01 02:00:00 CET"},
      {reserve + "each: 'cpus'", "--each takes"},
      {reserve + "each: 'cpus:1;cpus:2'", "twice"},
      {reserve + "each: 'cpus:0'", "above 0"},
      {reserve + "each: ''", "above 0"},
      {reserve + "each: 'agent' count: 0", "at least 1"},
      {reserve + "each: 'agent' constraints: 'offer.cpus > 1'", "chooses agents, not offers"},
      {"kind: 'reserve' duration: '2h' role: '*' each: 'agent'", "the default role"},
  };
  for (const auto& [request, expected] : cases)
    EXPECT_THAT(outcome_of_order(request), ::testing::HasSubstr(expected)) << request;
}

}  // namespace
}  // namespace mpp::config
