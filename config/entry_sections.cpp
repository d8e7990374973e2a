#include <algorithm>

#include "config/sections.h"
#include "config/times.h"
#include "config/units.h"
#include "policy/analysis/doubts.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

void read_regex(Reader& reader, const Node& node, Patterns& patterns) {
  const std::string text = reader.text(node);
  if (text.empty()) return;
  const auto& parsed = reader.expressions().regex(text);
  if (const auto* error = std::get_if<std::string>(&parsed)) return reader.fail(node, *error);
  reader.warn(node, regex_doubt(text));
  patterns.push_back(std::get<Pattern>(parsed));
}

// Of a glob that is spelt as another tool spells what this key compares.
Doubt spelling_doubt(std::string_view key, const std::string& glob) {
  if (key == "certificate" && (glob.find("CN=") != std::string::npos || glob.starts_with("DNS:"))) {
    return "a certificate's names are compared without 'CN=' or 'DNS:'; write the name alone";
  }
  if (!glob.starts_with('/') || (key != "task" && key != "name")) return std::nullopt;
  if (key == "name") return "'name' is compared with the name of a framework, not with the id of an app";
  std::vector<std::string> parts;
  for (const std::string_view part : words::split(glob, '/')) {
    if (!part.empty()) parts.emplace_back(part);
  }
  std::ranges::reverse(parts);
  return "Marathon names a task after its app's id in reverse; write " +
         words::quote(words::join(parts, "."));
}

std::vector<Limit> read_limits(Reader& reader, const Node& node) {
  std::vector<Limit> limits;
  const auto of = [&](Limit::Scope scope) {
    return [&, scope](const Node& value) { limits.push_back(read_limit(reader, value, scope)); };
  };
  reader.fields(node, {{"per_framework", of(Limit::Scope::kFramework)},
                       {"per_principal", of(Limit::Scope::kPrincipal)},
                       {"per_user", of(Limit::Scope::kUser)},
                       {"per_role", of(Limit::Scope::kRole)},
                       {"total", of(Limit::Scope::kTotal)},
                       {"reclaim", [&](const Node& value) { read_reclaim(reader, value, limits); }}});
  return limits;
}

double read_call_rate(Reader& reader, const Node& node) {
  const std::string text = reader.text(node);
  const double rate = words::number(text).value_or(0);
  if (!text.empty() && !(rate >= 0.001 && rate <= 1e9))
    reader.fail(node,
                "'calls_per_second' takes a number from 0.001 up, as in 200; leave the key out for no limit");
  return rate;
}

}  // namespace

Fields joined(Fields first, const Fields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Fields entry_fields(Reader& reader, Entry& entry, std::set<std::string>& names) {
  return {
      {"name", [&](const Node& value) { entry.name = reader.unique_name(value, names); }, Reader::kRequired},
      {"mode",
       [&](const Node& value) {
         entry.audit = reader.choice(value, {"enforce", "audit"}) == "audit";
       }},
      {"message", reader.into(entry.message, read_told_text)},
      {"constraints", reader.into(entry.constraints, read_constraints, false)},
      {"calls_per_second", reader.into(entry.calls_per_second, read_call_rate)},
      {"tasks", reader.into(entry.tasks, read_task_rule)},
      {"limits", reader.into(entry.limits, read_limits)}};
}

Fields match_fields(Reader& reader, Match& match) {
  const auto into = [&](Patterns& patterns) {
    return reader.into(patterns, read_patterns, &patterns == &match.role);
  };
  const auto source = [&](const Node& value) {
    match.source = read_networks(reader, reader.some_values(value));
  };
  return {{"id", into(match.id)},
          {"name", into(match.name)},
          {"principal", into(match.principal)},
          {"user", into(match.user)},
          {"role", into(match.role)},
          {"labels", reader.into(match.labels, read_label_patterns)},
          {"source", source},
          {"listener", into(match.listener)},
          {"certificate", into(match.certificate)}};
}

Fields offer_duration_fields(Reader& reader, OfferRule& offers) {
  const auto into = [&](std::optional<Duration>& duration) {
    return [&](const Node& value) {
      duration = reader.parsed(value, parse_duration);
      if (duration == Duration::zero())
        reader.fail(value, "the time must be more than 0; leave the key out for none");
    };
  };
  return {{"hold_at_most", into(offers.hold_at_most)}, {"min_refuse", into(offers.min_refuse)}};
}

Reader::Field from_field(Reader& reader, const absl::TimeZone& zone, Schedule& schedule) {
  return {"from", [&](const Node& value) {
            const auto start = reader.parsed(value, parse_moment, zone, DayEdge::kStart);
            if (start) schedule.begin_at(*start);
          }};
}

Reader::Field until_field(Reader& reader, const absl::TimeZone& zone, Schedule& schedule) {
  return {"until", [&](const Node& value) {
            const auto end = reader.parsed(value, parse_moment, zone, DayEdge::kEnd);
            if (end) schedule.end_at(*end);
            if (end && schedule.from() >= end) reader.fail(value, "'until' must be later than 'from'");
          }};
}

std::optional<Duration> read_ending_time(Reader& reader, const Node& node) {
  const std::optional<Duration> time = reader.parsed(node, parse_duration);
  // To some writers 0 means "never", and to others "at once".
  if (time == Duration::zero())
    reader.fail(node, words::quote(node.name) + " must be more than 0; leave the key out to end no tasks");
  return time;
}

std::string with_sample_for_wildcards(std::string glob) {
  std::ranges::replace_if(
      glob, [](char c) { return c == '*' || c == '?'; }, 'x');
  return glob;
}

Patterns read_patterns(Reader& reader, const Node& node, bool of_roles) {
  Patterns patterns;
  for (const Node* item : reader.some_values(node)) {
    if (item->kind == Node::Kind::kMap) {
      const auto regex = [&](const Node& value) { read_regex(reader, value, patterns); };
      reader.fields(*item, {{"regex", regex, Reader::kRequired}});
    } else if (const auto glob = reader.text_or_empty(*item)) {
      if (const auto error = of_roles ? role_error(with_sample_for_wildcards(*glob)) : std::nullopt) {
        reader.fail(*item, "invalid role " + words::quote(*glob) + ": " + *error);
      }
      reader.warn(*item, run_together_doubt(item->name, *glob, item->quoted));
      reader.warn(*item, glob_doubt(*glob, true));
      reader.warn(*item, spelling_doubt(item->name, *glob));
      patterns.push_back(of_roles && *glob == kDefaultRole ? Pattern::literal(*glob) : Pattern::glob(*glob));
    }
  }
  return patterns;
}

std::vector<std::pair<std::string, Patterns>> read_label_patterns(Reader& reader, const Node& node) {
  std::vector<std::pair<std::string, Patterns>> labels;
  for (const Node::Entry& entry : reader.entries(node)) {
    labels.emplace_back(reader.text(*entry.key), read_patterns(reader, *entry.value));
  }
  return labels;
}

std::vector<Network> read_networks(Reader& reader, const std::vector<const Node*>& items) {
  std::vector<Network> networks;
  for (const Node* item : items) {
    const auto network = reader.parsed(*item, parse_network);
    if (!network) continue;
    const std::string address = network->text.substr(0, network->text.find('/'));
    if (parse_ip(address) != network->base) {
      reader.warn(*item, words::quote(network->text) +
                             " stands for its whole network; for the one address, write " + address);
    } else if (network->text == "0.0.0.0" || network->text == "::") {
      reader.warn(*item, "nothing connects from " + address + "; for every address, write " + address + "/0");
    }
    networks.push_back(*network);
  }
  return networks;
}

std::string read_told_text(Reader& reader, const Node& node) {
  std::string text = reader.text(node, Reader::Use::kProse);
  if (text.find('{') != std::string::npos) reader.warn(node, template_doubt(text, false));
  return text;
}

std::string read_resource_name(Reader& reader, const Node& node) {
  std::string name = reader.text(node);
  // Agents may have resources of any name, so only the usual slips can be told from one.
  constexpr std::pair<std::string_view, std::string_view> kSlips[] = {
      {"cpu", "cpus"}, {"memory", "mem"}, {"gpu", "gpus"}, {"port", "ports"}, {"disks", "disk"}};
  const std::string folded = words::lower(name);
  for (const auto& [slip, real] : kSlips) {
    if (name != real && (folded == slip || folded == real)) {
      reader.fail(
          node, "Mesos has no resource " + words::quote(name) + "; did you mean " + words::quote(real) + '?');
    }
  }
  if (name.find_first_of(" \t\n,;:()*") != std::string::npos) {
    reader.fail(node, words::quote(name) + " is not the name of a resource");
  }
  reader.warn(node, resource_doubt(name));
  return name;
}

Amounts read_amounts(Reader& reader, const Node& node) {
  Amounts amounts;
  for (const Node::Entry& entry : reader.entries(node)) {
    amounts[read_resource_name(reader, *entry.key)] = reader.amount(*entry.value);
  }
  if (const Node* mem = node.find("mem")) reader.warn(*mem, memory_doubt(amounts));
  return amounts;
}

void require_amounts(Reader& reader, const Node& node) {
  if (node.kind == Node::Kind::kMap && node.entries.empty())
    reader.fail(node, words::quote(node.name) + " needs amounts, as in {cpus: 4, mem: 1024}");
}

}  // namespace mpp::config
