#include <gmock/gmock.h>

#include <random>

#include "policy/analysis/rule_index.h"
#include "policy/analysis/warnings.h"
#include "tests/unit/policy/analysis/warnings.h"
#include "tests/unit/policy/policies.h"

namespace mpp::testing {
namespace {

using Cases = std::initializer_list<std::pair<std::string, const char*>>;

// It is 1 January 2020.
std::vector<Warning> lint_of(const std::string& text) {
  return lint(*policy_of(text), Time(std::chrono::seconds(1'577'836'800)));
}

void expect_warnings(Cases cases) {
  for (const auto& [text, warning] : cases) {
    SCOPED_TRACE(text);
    expect_warning(lint_of(text), warning);
  }
}

TEST(Lint, FindsKeysThatAGuardOnEverybodyOverrules) {
  const std::string reclaiming = "limits: {total: {cpus: 4}, reclaim: {among: principal, after: 1m}}";
  const auto under = [](const std::string& rule, const std::string& guard) {
    return "rules: [{name: r, " + rule + "}]\nguards: [{name: g, " + guard + "}]";
  };
  expect_warnings({
      {under("tasks: {max: {cpus: 8}}", "tasks: {max: {cpus: 4}}"),
       "rule 'r' is always overruled in tasks.max.cpus by guard 'g' on line 3"},
      {under("tasks: {max: {cpus: 8}}", "tasks: {max: {cpus: 4}}"), "to a guard of its own"},
      {under("tasks: {max: {cpus: 2}}", "tasks: {max: {cpus: 4}}"), ""},
      {under("tasks: {max_run_time: 7d}", "match: {rule: r}, tasks: {max_run_time: 1d}"), "overruled"},
      {under("tasks: {max_run_time: 7d}", "match: {rule: (unmatched)}, tasks: {max_run_time: 1d}"), ""},
      {under("limits: {total: {cpus: 80%}}", "limits: {total: {cpus: 50%}}"), "in limits.total.cpus"},
      {under("calls_per_second: 500", "calls_per_second: 10"), "in calls_per_second"},
      {under(reclaiming, "limits: {total: {cpus: 4}}"), "in limits.reclaim"},
      {under(reclaiming, "limits: {total: {cpus: 6}}"), ""},
      {under("tasks: {max: {cpus: 8}}", "tasks: {max: {cpus: 4}}, except: [{principal: ann}]"), ""},
      {under("tasks: {max: {cpus: 8}}", "tasks: {max: {cpus: 4}}, match: {principal: ann}"), ""},
      {under("limits: {per_user: {cpus: 8}}", "limits: {total: {cpus: 4}}"), "in limits.per_user.cpus"},
      {under("limits: {total: {cpus: 8}}", "limits: {per_user: {cpus: 4}}"), ""},
      {under("tasks: {max_run_time: 2h}", "tasks: {max_run_time: 1h}"), "in tasks.max_run_time"},
      {under("constraints: [rack == r1]", "constraints: [rack != r1]"), "in constraints"},
      {under("container: {containerizer: mesos, image: x/base}", "container: {allowed_images: ['y/*']}"),
       "in container.image"},
      {under("container: {forbid: [privileged], allowed_capabilities: [NET_RAW]}",
             "container: {forbid: [privileged]}"),
       "in container.allowed_capabilities"},
      {"guards: [{name: g, match: {principal: ann}, constraints: [a == b], except: [{principal: 'a*'}]}]",
       "applies to nobody"},
      {"guards: [{name: g, match: {principal: 'a*'}, constraints: [a == b], except: [{principal: ann}]}]",
       ""},
  });
}

TEST(Lint, FindsAShadowOnlyWhereItIsSure) {
  const struct {
    const char *first, *second;
    bool shadowed;
  } cases[] = {
      {"{}", "{name: a}", true},
      {"{name: '*'}", "{user: a}", true},
      {"{principal: '*'}", "{user: a}", false},
      {"{name: job*}", "{name: [job-7, job-*-x], user: u}", true},
      {"{name: job*}", "{name: [job-7, web]}", false},
      {"{name: 'j?'}", "{name: j*}", false},
      {"{name: {regex: 'j.+'}}", "{name: job}", true},
      {"{name: a, user: u}", "{name: a}", false},
      {"{role: '*'}", "{role: dev}", false},
      {"{source: 10.0.0.0/8}", "{source: 10.1.0.0/16}", true},
      {"{source: 10.1.0.0/16}", "{source: 10.0.0.0/8}", false},
      {"{labels: {a: '*'}}", "{labels: {b: x, a: y}}", true},
      {"{labels: {a: '*'}}", "{labels: {b: x}}", false},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(std::string(c.first) + " before " + c.second);
    expect_warning(lint_of(std::string("rules:\n- {name: a, match: ") + c.first +
                           "}\n- {name: b, match: " + c.second + '}'),
                   c.shadowed ? "4: rule 'b' is shadowed by rule 'a' on line 3" : "");
  }
  expect_warning(lint_of("rules: [{name: a, match: {name: a}}, {name: b, match: {name: b}}, {name: "
                         "c, match: {name: [a, b]}}]"),
                 "by rule 'a' on line 2 and rule 'b'");
}

TEST(Lint, FindsConstraintsThatCannotHoldTogether) {
  const std::pair<const char*, const char*> cases[] = {
      {"a == x, a == y", "'a == y' contradicts 'a == x' on line 2, unless an agent has several values"},
      {"a == x, a != x", "no agent can pass"},
      {"a missing, a > 1", "contradicts"},
      {"a missing, a =~ x", "contradicts"},
      {"a > 3, a <= 3", "contradicts"},
      {"a >= 3, a <= 3, a != 3.0", "contradicts"},
      {"a == x, a =~ y.*", "contradicts"},
      {"a =~ x.*, a !~ x.*", "contradicts"},
      {"'a in (x, y)', a != x, a != y", "contradicts"},
      {"{any: [a == 1, b == 1]}, a missing, b == 2", "'any: [a == 1, b == 1]' contradicts"},
      {"total.mem < 0", "can never hold"},
      {"total.gpus missing, total.gpus >= 1", "contradicts"},
      {"a > 3, a < 3.001", ""},
      {"a == 1, a == 1.0", ""},
      {"a missing, a != x", ""},
      {"a == x, b == y", ""},
      {"a =~ x.*, a =~ .*y", ""},
      {"a > 1, a =~ 7.", ""},
      {"{any: [a == 1, b == 1]}, a missing", ""},
  };
  for (const auto& [constraints, warning] : cases) {
    SCOPED_TRACE(constraints);
    expect_warning(lint_of(std::string("rules: {name: r, constraints: [") + constraints + "]}"), warning);
  }
}

TEST(Lint, FindsWaysRoundARule) {
  const std::string by_name = "{name: a, match: {name: job}, constraints: a exists}";
  const std::string hands_out = "{name: a, match: {principal: p}, role: spark}";
  const std::pair<std::string, const char*> cases[] = {
      {"rules: " + by_name, "sheds its 'constraints' by renaming itself"},
      {"unmatched: reject\nrules: " + by_name, ""},
      {"rules: [" + by_name + ", {name: b, constraints: b exists}]", ""},
      {"unmatched: reject\nrules: [" + by_name + ", {name: b}]", "falls under rule 'b'"},
      {"rules: {name: a, match: {user: bob}, reject: Go}", "by naming another user"},
      {"rules: {name: a, match: {principal: p}, constraints: a exists}", ""},
      {"rules: {name: a, match: {name: job}, role: '*'}", "sheds its 'role'"},
      {"rules: " + hands_out, "role 'spark', which any framework may ask for"},
      {"unmatched: reject\nrules: " + hands_out, ""},
      {"rules: [" + hands_out + ", {name: b, match: {role: spark}, reject: Go}]", ""},
      {"rules: [" + hands_out + ", {name: b, match: {role: spark}, reject: Go, mode: audit}]", "may ask for"},
      {"rules: [" + hands_out + ", {name: b, role: other}]", ""},
      {"rules: {name: a, constraints: a == x, dedicated: a != x}", "contradicts"},
      {"rules: {name: a, reject: Go, role: x}", "no effect"},
      {"rules: {name: a, pools: {p: {per_task: 2}}}\npools: {p: {amount: 1}}", "gets no offers"},
  };
  for (const auto& [text, warning] : cases) {
    SCOPED_TRACE(text);
    expect_warning(lint_of(text), warning);
  }
}

TEST(Lint, FindsRolesThatMeet) {
  const std::string closed = "unmatched: reject\nrules:\n";
  const std::string prod = "- {name: a, match: {principal: a, role: blue}, role: prod}\n";
  expect_warnings({
      {closed + "- {name: a, role: {blue: prod, green: prod}}",
       "maps 'green' onto 'prod', as it does 'blue'"},
      {closed + prod + "- {name: b, match: {principal: b, role: green}, role: {green: prod}}",
       "as rule 'a' on line 4 does 'blue'"},
      {closed + prod + "- {name: b, match: {principal: b, role: blue}, role: prod}", ""},
      {closed + "- {name: a, match: {role: [blue, green]}, role: 'prod/{role}'}", ""},
      {closed + prod + "- {name: b, match: {principal: b}, role: {dev: test}}",
       "may ask for 'prod', which rule 'a'"},
      {closed + prod + "- {name: b, match: {principal: b, role: dev}, role: {dev: test}}", ""},
      {closed + prod +
           "- {name: c, match: {role: prod}, reject: Go}\n- {name: b, match: {principal: b}, role: {dev: "
           "test}}",
       ""},
      {closed + "- {name: a, match: {role: blue}, role: {blue: x, green: y}}", "maps 'green' to no effect"},
      {closed + prod + "quotas: {blue: {limit: {cpus: 1}}}", "a quota takes the real role"},
      {closed + prod + "guards: {name: g, match: {role: blue}, constraints: a exists}",
       "maps 'blue' onto 'prod'"},
      {closed + prod + "quotas: {prod: {limit: {cpus: 1}}}", ""},
      {"rules: {name: a, role: ml/train, reveal: [ml, ai]}", "reveals 'ai' to no effect"},
      {"rules: {name: a, role: '{user}/train', reveal: ai}", ""},
  });
}

TEST(Lint, FindsGuardsAndExceptionsThatMiss) {
  const std::string reservation =
      "reservations: {name: a, role: r, each: agent, from: 2020-02-01, until: 2020-02-01, ";
  const std::string guard =
      "rules: [{name: try, mode: audit}, {name: analysts}]\nguards:\n- name: g\n  tasks: {max: {cpus: 1}}\n "
      " ";
  expect_warnings({
      {guard + "match: {rule: analyts}", "matches no rule of the policy; did you mean 'analysts'?"},
      {guard + "match: {rule: try}", "is audited and so governs nobody"},
      {guard + "match: {rule: [an*, (unmatched)]}", ""},
      {guard + "until: 2019-12-31", "its 'until' has passed"},
      {guard + "until: 2020-01-01", ""},
      {guard + "except: {role: a, until: 2019-01-01}", "6: an exception of guard 'g' no longer applies"},
      {guard + "except: {rule: nobody}", "matches no rule"},
      {guard + "except: {task: a, principal: p}", "neither 'role' nor 'rule'"},
      {guard + "except: {task: a, role: r}", ""},
      {guard + "except: {name: monitor}", "any framework may claim"},
      {guard + "constraints: [a exists, a missing]", "contradicts"},
      {"guards: {name: g, constraints: a exists, except: {task: a, role: r}}", "lifts nothing"},
      {"guards: {name: g, message: Hello}", "forbids nothing"},
      {guard + "from: 2020-01-06\n  until: 2020-01-10\n  during: Sat", "never applies"},
      {guard + "from: 2020-01-06\n  until: 2020-01-11\n  during: Sat", ""},
      {guard + "match: {principal: an-*}\n  except: {principal: bo}", "takes in none of those"},
      {guard + "match: {principal: ann}\n  except: {principal: b*}", "takes in none of those"},
      {guard + "match: {principal: an-*}\n  except: {principal: [bo, an-kim]}", ""},
      {guard + "match: {principal: an-*}\n  except: {principal: '*-kim'}", ""},
      {guard + "match: {principal: {regex: 'a.*'}}\n  except: {principal: ann}", ""},
      {reservation + "evict_after: 24h}", "ends before its 'evict_after' has run"},
      {reservation + "evict_after: 23h}", ""},
  });
}

TEST(Lint, FindsKeysWithoutEffect) {
  const auto reclaiming = [](const std::string& match, const std::string& among, const std::string& cpus) {
    return "guards: {name: g, " + match + ", limits: {total: {cpus: " + cpus +
           "}, reclaim: {among: " + among + ", after: 1m}}}";
  };
  const std::string container = "rules:\n- name: a\n  container: ";
  expect_warnings({
      {container + "{user: nobody}", "only beside 'containerizer' or 'forbid: [root]'"},
      {container + "{user: nobody, forbid: root}", ""},
      {container + "{bridge_network: b}", "add 'containerizer'"},
      {container + "{containerizer: docker, assume_entrypoint: true}",
       "'assume_entrypoint', which applies only"},
      {container + "{ignore_parameters: log-*}", "'ignore_parameters', which applies only"},
      {container + "{containerizer: mesos, assume_entrypoint: true, ignore_parameters: log-*}", ""},
      {container + "{allowed_parameters: pid}", "only widens"},
      {container + "{allowed_host_paths: []}", "without 'forbid: [privileged]'"},
      {container + "{allowed_host_paths: []}\nguards: {name: g, container: {forbid: privileged}}", ""},
      {container + "{mirrors: {docker.io: r.example/hub}, allowed_images: docker.io/*}",
       "add 'r.example/hub/*'"},
      {container + "{mirrors: {docker.io: r.example/hub}, allowed_images: r.example/*}", ""},
      {"rules: {name: a, limits: {per_user: {cpus: 9}, total: {cpus: 8}}}", "that nobody reaches"},
      {"rules: {name: a, mode: audit, offers: {first_pick: true, whole_agent: true}, reveal: x}",
       "reports nothing for its 'reveal', 'offers.first_pick'"},
      {"guards: {name: g, mode: audit, offers: {min_refuse: 5s}}",
       "reports nothing for its 'offers.min_refuse'"},
      {"unmatched: reject\nrules: {name: a, mode: audit, constraints: a exists}",
       "rejected by 'unmatched: reject'"},
      {"unmatched: reject\nrules: [{name: a, mode: audit, constraints: a exists}, {name: b}]", ""},
      {container + "{allowed_images: a/*, denied_images: '*'}", "allows 'a/*' in vain"},
      {container + "{allowed_images: a/*, denied_images: ['*:latest', a/old*]}", ""},
      {reclaiming("match: {principal: ann}", "principal", "8"), "reclaims nothing"},
      {reclaiming("match: {role: dev}", "role", "8"), "reclaims nothing"},
      {reclaiming("match: {role: [dev, test]}", "role", "99%"), ""},
      {reclaiming("match: {role: [dev, test]}", "role", "100%"), "cannot reclaim cpus"},
      {reclaiming("match: {principal: ann}", "framework", "8"), ""},
      {"rules: {name: a, limits: {per_user: {cpus: 80%}, total: {cpus: 50%}}}", "as its 'total' is 50%"},
      {"rules: {name: a, limits: {per_framework: {cpus: 9}, per_user: {cpus: 8}}}", "its 'per_user' is 8"},
      {"rules: {name: a, limits: {per_framework: {cpus: 9}, per_role: {cpus: 8}}}", ""},
      {"guards: {name: g, tasks: {set_labels: {a: y}, require_labels: {a: x*}}}", "refuses every task"},
      {"guards: {name: g, tasks: {set_labels: {a: '{user}'}, require_labels: {a: x*}}}", ""},
      {"rules: {name: a, mode: audit}\nguards: {name: g, mode: audit, match: {rule: a}, constraints: a "
       "exists}",
       ""},
      {"pools: {p: {amount: 1}}", "limits nobody"},
      {"pools: {p: {amount: 9}}\nrules: {name: a, pools: {p: {per_task: 3}}, limits: {per_framework: {p: "
       "2}}}",
       "allows no task of rule 'a'"},
      {"pools: {p: {amount: 10}}\nrules: {name: a, pools: {p: {per_task: 1}}}\nguards: {name: g, limits: "
       "{total: {p: 5%}}}",
       "and the limit is 0.5"},
      {"pools: {p: {amount: 9}}\nrules: {name: a, pools: {p: {per_task: 3}}, limits: {per_framework: {p: "
       "3}}}",
       ""},
      {"pools: {p: {amount: 9}}\nrules: [{name: a, match: {name: a}, pools: {p: {}}}, {name: b, limits: "
       "{total: {p: 2}}}]",
       "which its frameworks do not use"},
      {"quotas: {ml/train: {guarantee: {cpus: 1}}}", "no quota for a nested role; give it to 'ml'"},
      {"quotas: {ml/train: {limit: {cpus: 1}}}", ""},
  });
}

TEST(RuleIndex, FindsTheRuleThatTryingEachWouldFind) {
  const std::vector<std::string> patterns = {
      "a",     "ab",     "'a*'",           "'*b'",           "'ab*'",           "'*'", "'?b'",
      "'*a*'", "'a\\*'", "{regex: 'ab?'}", "{regex: 'a.*'}", "{regex: 'ab|b'}", "b",   "[b, 'a*']"};
  const std::vector<std::string> networks = {"10.0.0.0/8", "10.1.0.0/16", "10.1.2.3", "0.0.0.0/0", "'::/0'"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases at every run
  const auto sometimes = [&](const std::string& key, const std::vector<std::string>& values,
                             const char* end) {
    return random() % 2 == 0 ? key + values[random() % values.size()] + end : "";
  };
  for (int round = 0; round < 20; ++round) {
    std::string text = "rules:\n";
    for (int index = 0; index < 25; ++index) {
      text += "- {name: r" + std::to_string(index) +
              ", match: {principal: " + patterns[random() % patterns.size()];
      text += sometimes(", name: ", patterns, "");
      text += sometimes(", labels: {k: ", patterns, "}");
      text += sometimes(", source: ", networks, "") + "}}\n";
    }
    const auto policy = policy_of(text);
    const RuleIndex index(*policy);
    for (const Rule& rule : policy->rules) {
      const auto first = std::find_if(policy->rules.begin(), policy->rules.end(), [&](const Rule& other) {
        return match_covers(other.match, rule.match);
      });
      ASSERT_EQ(index.covering(rule.match).name, first->name) << rule.name << " of " << text;
    }
  }
}

}  // namespace
}  // namespace mpp::testing
