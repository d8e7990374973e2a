// Input: the text of a condition.

#include "policy/rules/constraint.h"
#include "proxy/wire/codec.h"
#include "tests/fuzz/fuzz.h"

namespace mpp::fuzz {
namespace {

mesos::Offer varied_offer() {
  mesos::Offer offer;
  const auto error = wire::decode(R"({
    "id": {"value": "o"}, "framework_id": {"value": "f"}, "agent_id": {"value": "a"}, "hostname": "h1",
    "domain": {"fault_domain": {"region": {"name": "west"}, "zone": {"name": "west-a"}}},
    "resources": [{"name": "cpus", "type": "SCALAR", "scalar": {"value": 2.5}}],
    "attributes": [{"name": "rack", "type": "TEXT", "text": {"value": "r1"}},
                   {"name": "rack", "type": "SCALAR", "scalar": {"value": 3}},
                   {"name": "vlan", "type": "RANGES", "ranges": {"range": [{"begin": 10, "end": 20}]}},
                   {"name": "tags", "type": "SET", "set": {"item": ["a", "7"]}}]})",
                                  wire::Encoding::kJson, offer);
  require(!error, "the offer is sound");
  return offer;
}

void check_condition(std::string_view text) {
  auto parsed = parse_condition(text);
  if (const auto* error = std::get_if<std::string>(&parsed))
    return require(!error->empty(), "an error says why");

  static const mesos::Offer offer = varied_offer();
  static const Amounts totals;
  const AgentFacts agent = facts_of(offer, &totals);
  Condition& condition = std::get<Condition>(parsed);
  require(!actual_text({.any = {condition}}, agent).empty(), "every verdict can be explained");
  const bool held = holds(condition, agent);
  condition.negated = !condition.negated;
  require(holds(condition, agent) != held, "a negation is exact");
}

}  // namespace
}  // namespace mpp::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mpp::fuzz::check_condition(mpp::fuzz::as_text(data, size));
  return 0;
}
