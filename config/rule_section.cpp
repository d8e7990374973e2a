
#include <algorithm>

#include "config/sections.h"
#include "policy/analysis/doubts.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

RoleMap read_role_map(Reader& reader, const Node& node) {
  const auto target = [&](const Node& value) {
    std::string text = reader.text(value, Reader::Use::kRoleTarget);
    reader.warn(value, target_doubt(text));
    const auto error = text.empty() ? std::nullopt : target_error(text);
    if (error) reader.fail(value, "invalid role " + words::quote(text) + ": " + *error);
    return text;
  };
  if (node.kind != Node::Kind::kMap) return {.all = target(node)};
  RoleMap map;
  for (const Node::Entry& entry : reader.entries(node))
    map.by_role[reader.role(*entry.key)] = target(*entry.value);
  return map;
}

void read_rule_offers(Reader& reader, const Node& node, OfferRule& offers) {
  const auto resources = [&](const Node& value) {
    for (const Node* item : reader.some_values(value))
      offers.resources.push_back(read_resource_name(reader, *item));
    for (const char* needed : {"cpus", "mem"}) {
      if (std::ranges::find(offers.resources, needed) != offers.resources.end()) continue;
      reader.warn(value, std::string("'resources' lists all that offers show, and a task needs ") + needed +
                             "; add it");
    }
  };
  reader.fields(node, joined({{"resources", resources},
                              {"totals", reader.into(offers.totals, &Reader::flag)},
                              {"whole_agent", reader.into(offers.whole_agent, &Reader::flag)},
                              {"first_pick", reader.into(offers.first_pick, &Reader::flag)}},
                             offer_duration_fields(reader, offers)));
}

std::vector<PoolUse> read_pool_uses(Reader& reader, const Node& node, const PoolsByName& pools) {
  constexpr std::size_t kMostHints = 100;  // each compares a name with that of every pool
  std::vector<PoolUse> uses;
  for (const Node::Entry& entry : reader.entries(node)) {
    PoolUse& use = uses.emplace_back(PoolUse{.pool = entry.key->text});
    const auto pool = pools.find(use.pool);
    if (pool == pools.end()) {
      std::vector<std::string> names;
      for (auto known = pools.begin(); reader.problem_count() < kMostHints && known != pools.end(); ++known)
        names.push_back(known->first);
      reader.fail(*entry.key, "the top-level 'pools' has no pool " + words::quote(use.pool) +
                                  did_you_mean(use.pool, names));
    }
    const auto per_task = [&](const Node& value) {
      const std::size_t problems = reader.problem_count();
      use.per_task = reader.amount(value);
      if (use.per_task == 0 && problems == reader.problem_count())
        reader.fail(value, "'per_task' must be more than 0");
      if (pool != pools.end() && pool->second->itemized && use.per_task % 1000 != 0) {
        reader.fail(value, "'per_task' must be a whole number in a pool of items");
      }
    };
    if (entry.value->kind == Node::Kind::kMap) {
      reader.fields(*entry.value, {{"per_task", per_task}});
    } else {
      reader.fail(*entry.value, "a rule's pool takes {} to show it in offers, or {per_task: AMOUNT}");
    }
  }
  return uses;
}

std::string read_rejection(Reader& reader, const Node& node) {
  const std::string word = words::lower(node.text);
  if (!node.quoted && (word == "false" || word == "no" || word == "off" || word == "null")) {
    reader.fail(node,
                "'reject' takes the reason that the framework is told; leave it out to let the framework in");
  }
  if (word == "true" || word == "yes" || word == "none" || word == "never" || word == "0" ||
      word == "false") {
    reader.warn(node, "this rejects the framework, and tells it only " + words::quote(node.text) +
                          "; write the reason, or leave the key out to let it in");
  }
  return read_told_text(reader, node);
}

}  // namespace

Rule read_rule(Reader& reader, const Node& node, const PoolsByName& pools, std::set<std::string>& names) {
  Rule rule{{.place = {node.line, node.column}}};
  reader.fields(
      node,
      joined(entry_fields(reader, rule, names),
             {{"match", [&](const Node& value) { reader.fields(value, match_fields(reader, rule.match)); }},
              {"reject", reader.into(rule.reject, read_rejection)},
              {"role", reader.into(rule.role, read_role_map)},
              {"dedicated", reader.into(rule.dedicated, read_constraints, true)},
              {"container", reader.into(rule.container, read_rule_container)},
              {"reveal", reader.into(rule.reveal, &Reader::roles)},
              {"offers", [&](const Node& value) { read_rule_offers(reader, value, rule.offers); }},
              {"pools", [&](const Node& value) { rule.pools = read_pool_uses(reader, value, pools); }}}));
  return rule;
}

}  // namespace mpp::config
