#include "config/cases_file.h"

#include <re2/re2.h>

#include <algorithm>
#include <type_traits>

#include "config/sections.h"
#include "config/yaml/message.h"
#include "config/yaml/reader.h"
#include "policy/analysis/agent_text.h"
#include "policy/mesos/roles.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

class CasesLoader {
 public:
  CasesLoader(std::string_view text, const std::string& file) : reader_(text, file) {}

  Loaded<std::vector<Case>> load() {
    const auto cases = [&](const Node& value) {
      for (const Node* item : reader_.some(value)) read_case(*item, cases_.emplace_back());
    };
    if (const Node* root = reader_.root()) {
      reader_.fields(*root, {{"agents", [&](const Node& value) { common_agents_ = agents(value); }},
                             {"cases", cases, Reader::kRequired}});
    }
    return reader_.finish(std::move(cases_));
  }

 private:
  using Of = Expectation::Of;
  using Read = std::function<void(const Node&)>;

  // A mapping, where a list repeats a name, or the text of an agent's flag: "rack:r1;ssd:true".
  template <typename T>
  google::protobuf::RepeatedPtrField<T> named_values(const Node& node, const char* example,
                                                     std::optional<T> (*make)(std::string_view,
                                                                              std::string_view)) {
    google::protobuf::RepeatedPtrField<T> all;
    const auto add = [&](const Node& place, std::string_view name, std::string_view value) {
      if (auto made = make(name, value)) return all.Add(std::move(*made));
      reader_.fail(place, words::quote(std::string(name) + ':' + std::string(value)) +
                              " is not of the form " + example);
    };
    if (node.kind == Node::Kind::kText) {
      std::string text = reader_.text(node);
      if (std::is_same_v<T, mesos::Attribute>) std::ranges::replace(text, '\n', ';');
      for (const std::string_view part : words::split(text, ';')) {
        if (words::trim(part).empty()) continue;
        const std::size_t colon = std::min(part.find(':'), part.size());
        // An agent trims the name of a resource, and not that of an attribute.
        const std::string_view name = part.substr(0, colon);
        const bool padded = std::is_same_v<T, mesos::Attribute> && name != words::trim(name);
        if (padded)
          reader_.warn(node, "an agent keeps the space in the name " + words::quote(name) +
                                 "; take it out here and on the agents");
        add(node, padded ? name : words::trim(name), part.substr(std::min(colon + 1, part.size())));
      }
      return all;
    }
    for (const Node::Entry& entry : reader_.entries(node)) {
      for (const Node* item : reader_.some(*entry.value)) {
        const std::string value = reader_.text(*item);
        // YAML takes the brackets off ranges that are not quoted.
        const bool range =
            item != entry.value && !item->quoted && attribute_from_text("range", '[' + value + ']');
        if (!value.empty()) add(*item, entry.key->text, range ? '[' + value + ']' : value);
      }
    }
    return all;
  }

  Resources resources(const Node& node) {
    return named_values(node, "cpus:4, cpus(spark):2 or ports:[31000-32000]", resource_from_text);
  }

  std::vector<mesos::AgentInfo> agents(const Node& node) {
    std::vector<mesos::AgentInfo> all;
    std::set<std::string> hostnames, ids;
    for (const Node* item : reader_.list(node)) {
      mesos::AgentInfo& agent = all.emplace_back();
      *agent.mutable_resources() =
          resources({.kind = Node::Kind::kText, .text = "cpus:8;mem:32768;disk:65536;ports:[31000-32000]"});
      const auto domain = [&] { return agent.mutable_domain()->mutable_fault_domain(); };
      const auto attributes = [&](const Node& value) {
        *agent.mutable_attributes() = named_values(
            value, "rack:r1, level:3 or vlan:[10-20], which an agent starts with", attribute_from_flag);
      };
      reader_.fields(
          *item,
          {{"hostname", [&](const Node& value) { agent.set_hostname(reader_.unique_name(value, hostnames)); },
            Reader::kRequired},
           {"id", [&](const Node& value) { agent.mutable_id()->set_value(reader_.unique_name(value, ids)); }},
           {"attributes", attributes},
           {"resources", [&](const Node& value) { *agent.mutable_resources() = resources(value); }},
           {"region", [&](const Node& value) { domain()->mutable_region()->set_name(reader_.text(value)); },
            item->find("zone") != nullptr},
           {"zone", [&](const Node& value) { domain()->mutable_zone()->set_name(reader_.text(value)); },
            item->find("region") != nullptr}});
      if (!agent.has_id()) agent.mutable_id()->set_value("agent " + std::to_string(all.size()));
    }
    return all;
  }

  mesos::Labels labels(const Node& node) {
    mesos::Labels all;
    for (const Node::Entry& entry : reader_.entries(node)) {
      mesos::Label& label = *all.add_labels();
      label.set_key(entry.key->text);
      label.set_value(reader_.text_or_empty(*entry.value).value_or(""));
    }
    return all;
  }

  // With no `node`, all that Mesos has.
  void capabilities(const Node* node, mesos::FrameworkInfo& info) {
    using Capability = mesos::FrameworkInfo::Capability;
    std::vector<std::string> known;
    for (int type = Capability::UNKNOWN + 1; type < Capability::Type_ARRAYSIZE; ++type) {
      if (Capability::Type_IsValid(type))
        known.push_back(Capability::Type_Name(static_cast<Capability::Type>(type)));
    }
    std::vector<std::string> names = node ? std::vector<std::string>() : known;
    for (const Node* item : node ? reader_.values(*node) : std::vector<const Node*>())
      names.push_back(reader_.choice(*item, known));
    for (const std::string& name : names) {
      if (Capability::Type type{}; Capability::Type_Parse(name, &type))
        info.add_capabilities()->set_type(type);
    }
    if (has_capability(info, Capability::MULTI_ROLE)) return;
    if (info.roles_size() > 1)
      reader_.fail(*node, "a framework with several roles needs the capability MULTI_ROLE");
    info.set_role(info.roles(0));
    info.clear_roles();
  }

  void framework(const Node& node, Scenario& scenario) {
    mesos::FrameworkInfo& info = scenario.framework;
    Peer& peer = scenario.peer;
    info.set_user("root");
    peer.set_source("127.0.0.1");
    peer.set_listener("default");
    const auto roles = [&](const Node& value) {
      for (const Node* item : reader_.some_values(value)) info.add_roles(reader_.role(*item));
    };
    const auto source = [&](const Node& value) {
      peer.set_source(reader_.text(value));
      if (!peer.source().empty() && !parse_ip(peer.source()))
        reader_.fail(value, words::quote(peer.source()) + " is not an IP address");
    };
    const auto certificate = [&](const Node& value) {
      for (const Node* item : reader_.some_values(value)) peer.add_certificate(reader_.text(*item));
    };
    reader_.fields(
        node, {{"name", [&](const Node& value) { info.set_name(reader_.text(value)); }, Reader::kRequired},
               {"id", [&](const Node& value) { info.mutable_id()->set_value(reader_.text(value)); }},
               {"user", [&](const Node& value) { info.set_user(reader_.text(value)); }},
               {"principal", [&](const Node& value) { info.set_principal(reader_.text(value)); }},
               {"role", roles},
               {"labels", [&](const Node& value) { *info.mutable_labels() = labels(value); }},
               {"source", source},
               {"listener", [&](const Node& value) { peer.set_listener(reader_.text(value)); }},
               {"certificate", certificate},
               {"capabilities", [](const Node&) {}}});
    if (info.roles().empty()) info.add_roles("*");
    capabilities(node.find("capabilities"), info);
  }

  std::string hostname(const Node& node, const Scenario& scenario) {
    std::string name = reader_.text(node);
    const auto known = words::texts(scenario.agents, &mesos::AgentInfo::hostname);
    if (!name.empty() && std::ranges::count(known, name) == 0)
      reader_.fail(node, "the case has no agent " + words::quote(name) + did_you_mean(name, known));
    return name;
  }

  // The keys that a task and an executor both have.
  template <typename Launched>
  Fields process_fields(Launched& launched) {
    const auto command = [&](const Node& value) {
      launched.clear_command();
      if (value.kind == Node::Kind::kMap) return read_message(reader_, value, *launched.mutable_command());
      launched.mutable_command()->set_value(reader_.text(value, Reader::Use::kProse));
    };
    return {{"resources", [&](const Node& value) { *launched.mutable_resources() = resources(value); }},
            {"labels", [&](const Node& value) { *launched.mutable_labels() = labels(value); }},
            {"command", command},
            {"container",
             [&](const Node& value) { read_message(reader_, value, *launched.mutable_container()); }}};
  }

  Fields task_fields(mesos::TaskInfo& task) {
    *task.mutable_resources() = resources({.kind = Node::Kind::kText, .text = "cpus:1;mem:128"});
    const auto limits = [&](const Node& map) {
      for (const auto& [key, value] : reader_.entries(map)) {
        const Node* number = value->find("value");  // as in Mesos's JSON
        (*task.mutable_limits())[reader_.choice(*key, {"cpus", "mem"})].set_value(
            read_double(reader_, number ? *number : *value));
      }
    };
    return joined(
        process_fields(task),
        {{"name", [&](const Node& value) { task.set_name(reader_.text(value)); }},
         {"limits", limits},
         {"health_check",
          [&](const Node& value) { read_message(reader_, value, *task.mutable_health_check()); }},
         {"check", [&](const Node& value) { read_message(reader_, value, *task.mutable_check()); }}});
  }

  void launch(const Node& node, Scenario& scenario) {
    const auto role = [&](const Node& value) {
      const std::vector<std::string> own = roles_of(scenario.framework);
      if (std::ranges::count(own, scenario.task_role = reader_.role(value)) > 0) return;
      reader_.fail(value, "the framework does not ask for role " + words::quote(scenario.task_role) +
                              did_you_mean(scenario.task_role, own));
    };
    const auto group = [&](const Node& value) {
      for (const Node* item : reader_.some(value))
        reader_.fields(*item, task_fields(scenario.tasks.emplace_back()));
    };
    scenario.group = node.find("group") != nullptr;
    if (scenario.group || node.find("executor")) {
      *scenario.executor.emplace().mutable_resources() =
          resources({.kind = Node::Kind::kText, .text = "cpus:0.1;mem:32;disk:32"});
    }
    reader_.fields(
        node, joined({{"agent", [&](const Node& value) { scenario.task_host = hostname(value, scenario); }},
                      {"role", role},
                      {"executor",
                       [&](const Node& value) { reader_.fields(value, process_fields(*scenario.executor)); }},
                      {"group", group}},
                     scenario.group ? Fields() : task_fields(scenario.tasks.emplace_back())));
    // Of a lone task and its executor, exactly one has a command.
    const bool handed_over = !scenario.group && scenario.executor;
    if (handed_over && node.find("command"))
      reader_.fail(*node.find("command"),
                   "a task with an 'executor' has no 'command'; give it to the executor");
    if (handed_over && !scenario.executor->has_command())
      scenario.executor->mutable_command()->set_value("true");
    for (mesos::TaskInfo& task : scenario.tasks) {
      if (!handed_over && !task.has_command()) task.mutable_command()->set_value("true");
    }
  }

  // A word that reads as a switch is one, since "no" is also a part of "cannot".
  std::string switch_or_text(const Node& node) {
    static const RE2 kSwitch("(?i)true|false|yes|no|y|n|on|off|null|none|0|1");
    if (!RE2::FullMatch(node.text, kSwitch)) return reader_.text(node, Reader::Use::kProse);
    return reader_.flag(node) ? "true" : "false";
  }

  void expect(const Node& node, Case& test) {
    const auto add = [&](Of of, std::string key, const Node& place,
                         std::vector<std::string> values) -> Expectation& {
      if (of >= Of::kRefused && test.scenario.tasks.empty())
        reader_.fail(place, words::quote(key) + " needs a 'launch' in the case");
      return test.expectations.emplace_back(
          Expectation{of, std::move(key), place.line, place.column, std::move(values)});
    };
    const auto word = [&](Of of, const char* key) -> Read {
      return [&, of, key](const Node& value) { add(of, key, value, {reader_.text(value)}); };
    };
    const auto verdict = [&](Of of, const char* key) -> Read {
      return [&, of, key](const Node& value) { add(of, key, value, {switch_or_text(value)}); };
    };
    const auto roles = [&](const Node& value) { add(Of::kRole, "role", value, reader_.roles(value)); };
    const auto offers = [&](const Node& value) {
      std::vector<std::string> hosts;
      for (const Node::Entry& entry : value.entries) hosts.push_back(hostname(*entry.key, test.scenario));
      if (value.kind != Node::Kind::kMap) {
        for (const Node* item : reader_.values(value)) hosts.push_back(hostname(*item, test.scenario));
      }
      add(Of::kOffers, "offers", value, std::move(hosts));
      for (const auto& [key, shown] : value.entries) {
        add(Of::kOffer, "offers." + key->text, *shown, resource_entries(resources(*shown))).name = key->text;
      }
    };
    const auto parameters = [&](const Node& value) {
      Expectation& expected = add(Of::kParameters, "container.parameters", value, {});
      for (const Node* item : reader_.list(value)) {
        mesos::Parameter parameter;
        if (item->kind == Node::Kind::kMap) read_message(reader_, *item, parameter);
        expected.values.push_back(parameter.has_key() ? parameter.key() + '=' + parameter.value()
                                                      : reader_.text(*item, Reader::Use::kProse));
      }
    };
    const auto command = [&](const Node& value) {
      reader_.fields(value, {{"user", word(Of::kCommandUser, "command.user")}});
    };
    const auto container = [&](const Node& value) {
      reader_.fields(value, {{"parameters", parameters},
                             {"containerizer", word(Of::kContainerizer, "container.containerizer")},
                             {"image", word(Of::kImage, "container.image")},
                             {"user", word(Of::kUser, "container.user")},
                             {"network", word(Of::kNetwork, "container.network")}});
    };
    const auto audited = [&](const Node& value) {
      Expectation& expected = add(Of::kAudited, "audited", value, {});
      for (const Node* item : reader_.values(value)) expected.values.push_back(reader_.text(*item));
    };
    const auto named = [&](Of of, const char* prefix) -> Read {
      return [&, of, prefix](const Node& map) {
        for (const auto& [key, value] : reader_.entries(map)) {
          add(of, prefix + key->text, *value, {reader_.text_or_empty(*value).value_or("")}).name = key->text;
        }
      };
    };
    const std::size_t problems = reader_.problem_count();
    reader_.fields(node, {{"rule", word(Of::kRule, "rule")},
                          {"rejected", verdict(Of::kRejected, "rejected")},
                          {"role", roles},
                          {"audited", audited},
                          {"offers", offers},
                          {"labels", named(Of::kLabel, "labels.")},
                          {"env", named(Of::kVariable, "env.")},
                          {"refused", verdict(Of::kRefused, "refused")},
                          {"resources",
                           [&](const Node& value) {
                             add(Of::kResources, "resources", value, resource_entries(resources(value)));
                           }},
                          {"command", command},
                          {"container", container}});
    if (test.expectations.empty() && problems == reader_.problem_count())
      reader_.fail(node, "the case expects nothing");
  }

  void read_case(const Node& node, Case& test) {
    test.scenario.agents = common_agents_;
    reader_.fields(
        node, {{"name", [&](const Node& value) { test.name = reader_.unique_name(value, names_); },
                Reader::kRequired},
               {"framework", [&](const Node& value) { framework(value, test.scenario); }, Reader::kRequired},
               {"agents", [&](const Node& value) { test.scenario.agents = agents(value); }},
               {"launch", [&](const Node& value) { launch(value, test.scenario); }},
               {"expect", [&](const Node& value) { expect(value, test); }, Reader::kRequired}});
  }

  Reader reader_;
  std::vector<mesos::AgentInfo> common_agents_;
  std::set<std::string> names_;
  std::vector<Case> cases_;
};

}  // namespace

Loaded<std::vector<Case>> parse_cases(std::string_view text, const std::string& file) {
  return CasesLoader(text, file).load();
}

}  // namespace mpp::config
