#include "policy/rules/match.h"

#include <algorithm>
#include <span>

#include "policy/text/words.h"

namespace mpp {
namespace {

std::string mismatch_text(const std::string& key, std::vector<std::string> found,
                          const std::vector<std::string>& wanted) {
  constexpr std::size_t kMostShown = 5;
  if (found.empty()) return "it has no " + key + ", and the rule wants " + words::join(wanted, " or ");
  const bool more = found.size() > kMostShown;
  if (more) found.resize(kMostShown);
  found = words::texts(found, words::quote);
  if (more) found.emplace_back("more");
  return key + " is " + words::join(found, " and ") + ", not " + words::join(wanted, " or ");
}

// Tries one key after another. Only when it is asked for the reason does it allocate.
class MatchRun {
 public:
  MatchRun(const Applicant& applicant, std::string* why) : applicant_(applicant), why_(why) {}

  Matched run(const Match& match) {
    const mesos::FrameworkInfo& info = applicant_.info;
    const Peer& peer = applicant_.peer;
    const std::string* principal = applicant_.principal();
    const bool in_doubt = !match.principal.empty() && !principal && peer.opaque_credentials();
    const bool holds =
        key("id", match.id, one(info.has_id() ? &info.id().value() : nullptr)) &&
        key("name", match.name, one(&info.name())) &&
        (in_doubt || key("principal", match.principal, one(principal))) &&
        key("user", match.user, one(&info.user())) && key("role", match.role, one(applicant_.role)) &&
        key("rule", match.rule, one(applicant_.rule)) && labels(match) && source(match.source) &&
        key("listener", match.listener, one(peer.has_listener() ? &peer.listener() : nullptr)) &&
        key("certificate", match.certificate, peer.certificate());
    if (!holds) return Matched::kNo;
    if (in_doubt && why_) *why_ = "its principal is in credentials that the proxy cannot read";
    return in_doubt ? Matched::kInDoubt : Matched::kYes;
  }

 private:
  static std::span<const std::string> one(const std::string* value) { return {value, value ? 1U : 0U}; }

  template <typename Values>
  bool key(std::string_view name, const Patterns& patterns, const Values& values) {
    if (patterns.empty()) return true;
    for (const std::string& value : values) {
      if (any_matches(patterns, value)) return true;
    }
    if (why_) explain(std::string(name), patterns, {values.begin(), values.end()});
    return false;
  }

  bool labels(const Match& match) {
    const auto& held = applicant_.info.labels().labels();
    for (const auto& wanted : match.labels) {
      const auto fits = [&](const mesos::Label& label) {
        return label.key() == wanted.first && any_matches(wanted.second, label.value());
      };
      if (std::any_of(held.begin(), held.end(), fits)) continue;
      if (!why_) return false;
      std::vector<std::string> found;
      for (const mesos::Label& label : held) {
        if (label.key() == wanted.first) found.push_back(label.value());
      }
      explain("label " + words::quote(wanted.first), wanted.second, std::move(found));
      return false;
    }
    return true;
  }

  bool source(const std::vector<Network>& networks) {
    if (networks.empty()) return true;
    const auto address = parse_ip(applicant_.peer.source());
    for (const Network& network : networks) {
      if (address && network.contains(*address)) return true;
    }
    if (!why_) return false;
    const auto wanted = words::texts(networks, [](const Network& network) { return "in " + network.text; });
    *why_ = mismatch_text(
        "source", address ? std::vector{applicant_.peer.source()} : std::vector<std::string>(), wanted);
    return false;
  }

  void explain(const std::string& name, const Patterns& patterns, std::vector<std::string> found) {
    std::vector<std::string> wanted;
    for (const Pattern& pattern : patterns) {
      wanted.push_back((pattern.is_regex() ? "regex " : "") + words::quote(pattern.text()));
    }
    *why_ = mismatch_text(name, std::move(found), wanted);
  }

  const Applicant& applicant_;
  std::string* why_;
};

}  // namespace

const std::string* Applicant::principal() const {
  if (info.has_principal()) return &info.principal();
  return peer.has_principal() ? &peer.principal() : nullptr;
}

Matched matches(const Match& match, const Applicant& applicant) {
  return MatchRun(applicant, nullptr).run(match);
}

std::string why_not(const Match& match, const Applicant& applicant) {
  std::string why;
  MatchRun(applicant, &why).run(match);
  return why;
}

}  // namespace mpp
