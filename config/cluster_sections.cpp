
#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "config/sections.h"
#include "policy/mesos/resources.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

std::string read_owning_role(Reader& reader, const Node& node) {
  std::string role = reader.role(node);
  if (role == kDefaultRole) reader.fail(node, "nothing can be set aside for the default role '*'");
  return role;
}

// `variables` holds the names so far, as they stand in POOL_NAME.
std::string read_pool_name(Reader& reader, const Node& node, std::set<std::string>& variables) {
  std::string name = reader.text(node);
  std::string variable = words::lower(name);
  std::ranges::replace_if(
      variable, [](char c) { return c == '-' || c == '.'; }, '_');
  if (!std::ranges::all_of(variable, [](unsigned char c) { return std::isalnum(c) || c == '_'; })) {
    reader.fail(node, "a pool's name may hold only letters, digits, '-', '_' and '.'");
  } else if (is_standard_resource(name)) {
    reader.fail(node, words::quote(name) + " is a resource of agents, and cannot name a pool");
  } else if (!variables.insert(variable).second) {
    reader.fail(node,
                "pool " + words::quote(name) + " would have the same environment variable as an earlier one");
  }
  return name;
}

void read_pool_items(Reader& reader, const Node& node, Pool& pool) {
  static const RE2 kSeveral(R"(^[\d.]+-[\d.]+$|\d\.\.\d|\d/\d+$|\[\d+[-:]\d+\]|\*)");
  if (node.kind == Node::Kind::kText && words::number(node.text))
    reader.warn(
        node, "this is one item named " + words::quote(node.text) + "; for a number of them, write 'amount'");
  pool.itemized = true;
  std::set<std::string> seen;
  for (const Node* item : reader.values(node)) {
    const std::string& text = pool.capacity.items.emplace_back(reader.text(*item));
    if (text.find_first_of(", \t\n") != std::string::npos)
      reader.fail(*item, "an item cannot hold a comma or white space");
    if (RE2::PartialMatch(text, kSeveral))
      reader.warn(*item, words::quote(text) + " is one item, not a range of them; list each item");
    if (!seen.insert(text).second) reader.fail(*item, "repeated item " + words::quote(text));
    pool.capacity.amount += 1000;
  }
}

// A role's share is named items, or a count of them.
void reserve_pool_items(Reader& reader, const Node& node, Pool& pool) {
  const std::set<std::string> all(pool.capacity.items.begin(), pool.capacity.items.end());
  std::set<std::string> free = all;
  std::vector<PoolShare*> counted;
  for (const Node::Entry& entry : reader.entries(node)) {
    PoolShare& share = pool.reserved[read_owning_role(reader, *entry.key)];
    const Node& value = *entry.value;
    if (value.kind == Node::Kind::kText && words::number(value.text)) {
      if (all.contains(value.text))
        reader.fail(value, "this is both a count and an item; list the items in brackets");
      share.amount = 1000 * static_cast<Milli>(reader.whole(value, 0, all.size()));
      counted.push_back(&share);
      continue;
    }
    for (const Node* item : reader.values(value)) {
      const std::string& text = share.items.emplace_back(reader.text(*item));
      share.amount += 1000;
      if (free.erase(text) > 0) continue;
      reader.fail(*item, words::quote(text) +
                             (all.contains(text) ? " is reserved twice" : " is not an item of the pool"));
    }
  }
  // From the front, so that adding items to the end of the list moves no share.
  auto next = pool.capacity.items.begin();
  for (PoolShare* share : counted) {
    for (; next != pool.capacity.items.end() && 1000 * std::ssize(share->items) < share->amount; ++next) {
      if (free.contains(*next)) share->items.push_back(*next);
    }
  }
}

void read_pool_reservations(Reader& reader, const Node& node, Pool& pool) {
  const std::size_t problems = reader.problem_count();
  if (pool.itemized) {
    reserve_pool_items(reader, node, pool);
  } else {
    for (const Node::Entry& entry : reader.entries(node)) {
      pool.reserved[read_owning_role(reader, *entry.key)].amount = reader.amount(*entry.value);
    }
  }
  Milli left = pool.capacity.amount;
  for (const auto& [role, share] : pool.reserved) left = std::max<Milli>(left - share.amount, -1);
  if (left < 0 && problems == reader.problem_count()) {
    reader.fail(node, "more is reserved than the " + milli_text(pool.capacity.amount) + " that the pool has");
  }
}

Amounts read_reserved_shape(Reader& reader, const Node& node) {
  if (node.kind != Node::Kind::kMap) {
    if (node.text != "agent")
      reader.fail(node, "'each' takes amounts, as in {cpus: 4, mem: 1024}, or the word 'agent'");
    return {};
  }
  const std::size_t problems = reader.problem_count();
  Amounts each = read_amounts(reader, node);
  const bool zero = std::ranges::any_of(each, [](const auto& entry) { return entry.second == 0; });
  if ((each.empty() || zero) && problems == reader.problem_count())
    reader.fail(node, "'each' needs amounts above 0");
  return each;
}

}  // namespace

std::vector<Pool> read_pools(Reader& reader, const Node& node) {
  std::vector<Pool> pools;
  std::set<std::string> variables;
  for (const Node::Entry& entry : reader.entries(node)) {
    Pool& pool = pools.emplace_back(
        Pool{.name = read_pool_name(reader, *entry.key, variables), .place = {entry.key->line}});
    const std::size_t problems = reader.problem_count();
    reader.fields(*entry.value,
                  {{"amount", reader.into(pool.capacity.amount, &Reader::amount)},
                   {"items", [&](const Node& value) { read_pool_items(reader, value, pool); }},
                   {"reserved", [&](const Node& value) { read_pool_reservations(reader, value, pool); }}});
    if (pool.itemized == (entry.value->find("amount") != nullptr) && problems == reader.problem_count()) {
      reader.fail(*entry.key, "a pool has either 'amount' or 'items'");
    }
  }
  return pools;
}

std::vector<Quota> read_quotas(Reader& reader, const Node& node) {
  std::vector<Quota> quotas;
  for (const Node::Entry& entry : reader.entries(node)) {
    const std::string& role = entry.key->text;
    if (role.find('{') != std::string::npos) {
      reader.warn(
          *entry.key,
          "a quota is for one role, here one named " + words::quote(role) +
              "; to limit each, give a rule or guard 'limits' with per_user, per_principal or per_role");
    }
    Quota& quota =
        quotas.emplace_back(Quota{.role = read_owning_role(reader, *entry.key), .place = {entry.key->line}});
    const std::size_t problems = reader.problem_count();
    reader.fields(*entry.value, {{"guarantee", reader.into(quota.guarantee, read_amounts)},
                                 {"limit", reader.into(quota.limit, read_amounts)}});
    if (problems != reader.problem_count()) continue;
    if (quota.guarantee.empty() && quota.limit.empty())
      reader.fail(*entry.key, "a quota needs a 'guarantee' or a 'limit'");
    for (const auto& [name, limit] : quota.limit) {
      const auto guarantee = quota.guarantee.find(name);
      if (guarantee == quota.guarantee.end() || guarantee->second <= limit) continue;
      reader.fail(*entry.value->find("limit"), "the limit of " + words::quote(name) +
                                                   " is below its guarantee of " +
                                                   milli_text(guarantee->second));
    }
  }
  return quotas;
}

std::vector<ReservationRule> read_reservations(Reader& reader, const Node& node, const absl::TimeZone& zone) {
  constexpr std::size_t kMostSets = 100'000;
  std::vector<ReservationRule> reservations;
  std::set<std::string> names;
  for (const Node* item : reader.list(node)) {
    ReservationRule& rule = reservations.emplace_back(ReservationRule{.place = {item->line}});
    reader.fields(
        *item,
        {{"name", [&](const Node& value) { rule.name = reader.unique_name(value, names); },
          Reader::kRequired},
         {"role", reader.into(rule.role, read_owning_role), Reader::kRequired},
         {"count",
          [&](const Node& value) { rule.count = static_cast<int>(reader.whole(value, 0, kMostSets)); }},
         {"each", reader.into(rule.each, read_reserved_shape), Reader::kRequired},
         {"constraints", reader.into(rule.constraints, read_constraints, true)},
         from_field(reader, zone, rule.schedule),
         until_field(reader, zone, rule.schedule),
         {"evict_after", reader.into(rule.evict_after, read_ending_time)}});
  }
  return reservations;
}

}  // namespace mpp::config
