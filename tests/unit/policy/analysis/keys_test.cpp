// Takes the keys from the policy's schema, so that a new key fails here until keys.cpp describes it.

#include "policy/analysis/keys.h"

#include <gmock/gmock.h>
#include <rapidjson/document.h>
#include <rapidjson/istreamwrapper.h>
#include <rapidjson/pointer.h>

#include <fstream>
#include <set>

#include "policy/analysis/rule_index.h"
#include "policy/text/words.h"
#include "tests/unit/policy/policies.h"

namespace mpp::testing {
namespace {

// The keys that need no row in keys.cpp.
const std::set<std::string> kKeysWithoutRow = {
    // These say whom an entry applies to, when and how.
    "name", "mode", "message", "except", "during", "from", "until",
    // Only rules have these, and the lints and reports have words of their own for them.
    "reject", "dedicated",
    // These only adjust another key, which has a row.
    "container.allow_root_checks", "container.allowed_capabilities", "container.allowed_parameters",
    "container.assume_entrypoint", "container.bridge_network", "container.ignore_parameters",
    "limits.reclaim"};

// Each key is tried with each of these values that the loader takes for it.
constexpr const char* kSampleValues[] = {"true",
                                         "1",
                                         "1h",
                                         "/data",
                                         "a == b",
                                         "mesos",
                                         "root",
                                         "10.0.0.0/8",
                                         "{cpus: 1}",
                                         "{a: b}",
                                         "{docker.io: r.example}",
                                         "{p: {}}"};

// The name and the JSON pointer of each property of what the schema has at `pointer`.
std::vector<std::pair<std::string, std::string>> schema_properties(std::string pointer) {
  std::ifstream file(MPP_SOURCE_DIR "/config/schemas/policy.schema.json");
  rapidjson::IStreamWrapper stream(file);
  rapidjson::Document schema;
  schema.ParseStream(stream);
  const auto find = [&](const char* key) { return rapidjson::Pointer((pointer + key).c_str()).Get(schema); };
  while (const rapidjson::Value* target = find("/$ref")) pointer = target->GetString() + 1;  // without '#'
  std::vector<std::pair<std::string, std::string>> properties;
  if (const rapidjson::Value* all = find("/properties")) {
    for (const auto& one : all->GetObject())
      properties.emplace_back(one.name.GetString(), pointer + "/properties/" + one.name.GetString());
  }
  return properties;
}

// The policies in which `before`, a sample value and `after` make a valid rule or guard.
std::vector<std::shared_ptr<const Policy>> sample_policies(const std::string& before,
                                                           const std::string& after) {
  std::vector<std::shared_ptr<const Policy>> policies;
  for (const char* value : kSampleValues) {
    try {
      policies.push_back(policy_of((before + value).append(after)));
    } catch (const std::exception&) {
      continue;  // the key takes another type
    }
  }
  return policies;
}

std::string described_keys(const Policy& policy) {
  return words::join(keys_of(*entries_of(policy).front()), "; ",
                     [](const Key& key) { return key.name + ' ' + key.effect; });
}

// `section` is empty for a key of the entry itself.
void expect_a_row_for(const std::string& kind, const std::string& section, const std::string& key) {
  const std::string path = section.empty() ? key : section + '.' + key;
  SCOPED_TRACE("the key '" + path + "' of a " + kind);
  if (kKeysWithoutRow.contains(path)) return;
  const std::string before = "pools: {p: {amount: 1}}\n" + kind + "s: {name: n, " +
                             (section.empty() ? "" : section + ": {") +
                             (path == "container.user" ? "forbid: root, " : "");
  const std::string after = section.empty() ? "}" : "}}";
  const std::string without = described_keys(*policy_of(before + after));
  const auto policies = sample_policies(before + key + ": ", after);
  ASSERT_FALSE(policies.empty()) << "add a value for it to kSampleValues";
  EXPECT_TRUE(std::ranges::any_of(policies, [&](const auto& one) { return described_keys(*one) != without; }))
      << "add a row for it to keys_of() in policy/analysis/keys.cpp";
}

TEST(Keys, EveryKeyOfARuleOrGuardIsDescribed) {
  for (const std::string kind : {"rule", "guard"}) {
    const auto keys = schema_properties("/$defs/" + kind);
    ASSERT_FALSE(keys.empty());
    for (const auto& [key, pointer] : keys) {
      if (key == "match") continue;
      const auto inner_keys = schema_properties(pointer);
      if (inner_keys.empty()) expect_a_row_for(kind, "", key);
      for (const auto& inner : inner_keys) expect_a_row_for(kind, key, inner.first);
    }
  }
}

TEST(Keys, EveryKeyOfAMatchIsDescribedAndNarrowsIt) {
  const auto keys = schema_properties("/$defs/guard_match");
  ASSERT_FALSE(keys.empty());
  for (const auto& [key, pointer] : keys) {
    SCOPED_TRACE("the key 'match." + key + "', which needs a row in kPatternKeys in policy/analysis/keys.h");
    const auto policies = sample_policies("guards: {name: n, match: {" + key + ": ", "}}");
    ASSERT_FALSE(policies.empty()) << "add a value for it to kSampleValues";
    const Match& match = policies.front()->guards.front().match;
    EXPECT_EQ(keys_of(match).size(), 1U);
    EXPECT_EQ(match_covers(match, Match()), key == "rule");
    EXPECT_EQ(matches(match, {mesos::FrameworkInfo(), Peer()}), Matched::kNo);
  }
}

TEST(Keys, AnExceptionIsToldWithAllItsKeys) {
  const auto policy = policy_of(
      "guards: {name: n, except: {task: t, certificate: c, listener: l, source: 10.0.0.0/8, labels: {k: v}, "
      "rule: r, role: o, user: u, principal: [ann, bo], name: n, id: i}}");
  EXPECT_THAT(
      effects_of(policy->guards.front()),
      ::testing::ElementsAre("makes an exception for id 'i' and name 'n' and principal 'ann' or 'bo' and "
                             "user 'u' and role 'o' and rule 'r' and label 'k' 'v' and source "
                             "'10.0.0.0/8' and listener 'l' and certificate 'c' and task 't'"));
}

}  // namespace
}  // namespace mpp::testing
