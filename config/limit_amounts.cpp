
#include <algorithm>

#include "config/sections.h"
#include "policy/analysis/doubts.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

Milli read_percentage(Reader& reader, const Node& node) {
  const auto number = words::number(words::trim(std::string_view(node.text).substr(0, node.text.size() - 1)));
  if (number && *number >= 0 && *number <= 100 && from_milli(to_milli(*number)) == *number)
    return to_milli(*number);
  reader.fail(node, words::quote(node.text) +
                        " is no percentage: one is from 0% to 100%, with at most three decimals");
  return 0;
}

void settle_limit(Reader& reader, const std::vector<Pool>& pools, Limit& limit) {
  for (const Pool& pool : pools) {
    if (pool.name == kTaskCount && limit.names(kTaskCount)) {
      reader.fail({.line = limit.place.line, .column = 1},
                  "under 'limits', 'tasks' is the number of tasks; give the pool 'tasks' another name");
    }
    if (!limit.percent.contains(pool.name)) continue;
    limit.most[pool.name] = limit.most_of({{pool.name, pool.capacity.amount}}).at(pool.name);
    limit.percent.erase(pool.name);
  }
}

}  // namespace

Limit read_limit(Reader& reader, const Node& node, Limit::Scope scope) {
  Limit limit{.scope = scope, .place = {node.line}};
  require_amounts(reader, node);
  for (const Node::Entry& entry : reader.entries(node)) {
    const Node& value = *entry.value;
    const std::string name =
        entry.key->text == kTaskCount ? kTaskCount : read_resource_name(reader, *entry.key);
    const bool in_percent = value.kind == Node::Kind::kText && value.text.ends_with('%');
    const Milli amount = in_percent ? read_percentage(reader, value) : reader.amount(value);
    if (name == kTaskCount && (in_percent || amount % 1000 != 0))
      reader.fail(value, "'tasks' is a whole number of tasks, and not " + words::quote(value.text));
    (in_percent ? limit.percent : limit.most)[name] = amount;
  }
  if (const Node* mem = limit.most.contains("mem") ? node.find("mem") : nullptr)
    reader.warn(*mem, memory_doubt(limit.most));
  return limit;
}

void read_reclaim(Reader& reader, const Node& node, std::vector<Limit>& limits) {
  Limit::Reclaim reclaim{.place = {node.line, node.column}};
  const auto among = [&](const Node& value) {
    const std::string word = reader.choice(value, {"principal", "user", "role", "framework"});
    if (word == "user") reclaim.among = Limit::Scope::kUser;
    if (word == "role") reclaim.among = Limit::Scope::kRole;
    if (word == "framework") reclaim.among = Limit::Scope::kFramework;
  };
  const auto after = [&](const Node& value) {
    reclaim.after = read_ending_time(reader, value).value_or(Duration());
  };
  reader.fields(node, {{"among", among, Reader::kRequired}, {"after", after, Reader::kRequired}});
  const auto total = std::ranges::find(limits, Limit::Scope::kTotal, &Limit::scope);
  if (total == limits.end())
    return reader.fail(node, "'reclaim' divides a 'total', so it needs one beside it");
  total->reclaim = reclaim;
}

void settle_bounds_on_pools(Reader& reader, Policy& policy) {
  const auto settle = [&](Entry& entry) {
    for (Limit& limit : entry.limits) settle_limit(reader, policy.pools, limit);
    // A task's share of a pool is no resource to the master, so the check of a task's size does not see it.
    for (const Pool& pool : policy.pools) {
      if (!entry.tasks.max.contains(pool.name)) continue;
      reader.fail(
          {.line = entry.place.line, .column = 1},
          "'tasks.max' cannot bound the pool " + words::quote(pool.name) + "; name it under 'limits'");
    }
  };
  for (Rule& rule : policy.rules) settle(rule);
  for (Guard& guard : policy.guards) settle(guard);
  for (const Quota& quota : policy.quotas) {
    for (const Pool& pool : policy.pools) {
      if (!quota.limit.contains(pool.name) && !quota.guarantee.contains(pool.name)) continue;
      reader.warn({.line = quota.place.line, .column = 1},
                  "the master knows no pool, so a quota does nothing for " + words::quote(pool.name) +
                      "; name it under 'limits', or under the pool's 'reserved'");
    }
  }
}

}  // namespace mpp::config
