#include "policy/analysis/stranded_volumes.h"

#include <algorithm>
#include <deque>
#include <sstream>

#include "policy/engine/offer_stages.h"
#include "policy/engine/resolve.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Copies, since the view may change while the volumes are judged.
using AgentsByVolumeOwner = std::map<std::string, std::deque<KnownAgent>, std::less<>>;

Job find_volumes(const AgentList& agents, AgentsByVolumeOwner& found) {
  for (std::size_t place = 0; place < agents.places().size(); ++place) {
    if (place % 64 == 0) co_yield Job::kPause;
    const KnownAgent* agent = agents.places()[place].agent;
    if (!agent) continue;
    for (const mesos::Resource& resource : agent->total_resources()) {
      if (!is_volume(resource)) continue;
      auto& holders = found[std::string(owner_of(resource))];
      if (holders.empty() || holders.back().id() != agent->id()) holders.push_back(*agent);
    }
  }
}

// Why a framework is not offered its volumes; `cause` is empty if it is.
struct VolumeObstacle {
  std::string cause;
  const Rule* rule = nullptr;
};

VolumeObstacle volume_obstacle(const IdleCluster& cluster, const Terms& terms, const std::string& asked,
                               std::string_view owner, const KnownAgent& agent) {
  const RoleTerms& own = terms.roles.at(asked);
  VolumeObstacle obstacle{own.admitted()          ? "the framework would run in " + words::quote(own.real)
                          : terms.refusal.empty() ? "its role " + words::quote(asked) + " would be rejected"
                                                  : "the framework would be rejected",
                          own.rule};
  for (const auto& [name, role] : terms.roles) {
    if (!role.admitted() || !role.lens->visible.contains(owner)) continue;
    const auto& types = role.lens->types;
    if (!types.empty() && std::ranges::count(types, "disk") == 0) {
      obstacle = {"the rule's offers.resources would hide disk", role.rule};
      continue;
    }
    mesos::Offer shown;
    OfferCase offer{cluster.cluster_context(), terms, &role, "", {}, kAlways, nullptr, &shown};
    const Decision decision = judge_offer_of(offer, agent);  // an agent that is inactive now may return
    if (decision.passes()) return {};
    obstacle = {"the agent would be hidden, as it " + agent_text(decision, offer.agent), role.rule};
  }
  return obstacle;
}

// Frameworks with the same signature are offered the same idle agents under both policies, so only one of
// them is judged.
std::string offer_signature(const FrameworkRecord& record, const Terms& before, const Terms& after) {
  std::ostringstream text;
  const auto add = [&](const std::string& part) { text << part.size() << ':' << part; };
  for (const Terms* terms : {&before, &after}) {
    text << '|' << terms->capabilities << ' ' << terms->refusal.empty() << ' ';
    add(terms->principal);
    for (const auto& [asked, role] : terms->roles) {
      add(asked);
      add(role.real);
      add(role.wishes.groups().SerializePartialAsString());
      text << role.admitted() << role.rule << ' ';
      add(amounts_text(role.largest_offer));
      for (const EntryInForce& in_force : role.entries) text << in_force.entry << ' ';
      if (!role.lens) continue;
      text << role.lens->borrows << ' ';
      for (const auto& [real, shown] : role.lens->visible) add(real);
    }
  }
  for (const auto& [role, filters] : record.asked().framework_info().offer_filters()) {
    add(role);
    add(filters.SerializePartialAsString());
  }
  return text.str();
}

struct PolicyAndTerms {
  const IdleCluster& cluster;
  std::shared_ptr<const Terms> terms;
};

// Adds the volumes from which one framework would be cut off. The caller fills in its name.
Job judge_volumes(const PolicyAndTerms& before, const PolicyAndTerms& after,
                  const AgentsByVolumeOwner& owners, std::vector<StrandedVolumes>& stranded) {
  for (const auto& joined : before.terms->by_real) {
    const std::string& real = joined.first;
    const auto* agents = find_in(owners, real);
    if (!agents) continue;
    const std::string& asked = before.terms->for_real(real)->asked;
    std::map<std::string, std::pair<const Rule*, StrandedVolumes::Volumes>> by_cause;
    for (const KnownAgent& agent : *agents) {
      co_yield Job::kPause;
      const VolumeObstacle obstacle = volume_obstacle(after.cluster, *after.terms, asked, real, agent);
      if (obstacle.cause.empty() ||
          !volume_obstacle(before.cluster, *before.terms, asked, real, agent).cause.empty())
        continue;
      by_cause[obstacle.cause].first = obstacle.rule;
      StrandedVolumes::Volumes& volumes = by_cause[obstacle.cause].second;
      for (const mesos::Resource& resource : agent.total_resources()) {
        if (!is_volume(resource) || owner_of(resource) != real) continue;
        volumes.named.emplace(agent.hostname(), resource.disk().persistence().id());
        if (++volumes.count > StrandedVolumes::kMostNamed)
          volumes.named.erase(std::prev(volumes.named.end()));
      }
      // A cause may quote the agent's host name, so there may be as many causes as agents. The message names
      // only the first, so the volumes of the rest are just counted, with the last cause that is kept.
      if (by_cause.size() > StrandedVolumes::kMostNamed + 1) {
        const std::size_t unnamed = by_cause.rbegin()->second.second.count;
        by_cause.erase(std::prev(by_cause.end()));
        by_cause.rbegin()->second.second.count += unnamed;
      }
    }
    for (auto& cause : by_cause) {
      stranded.push_back({"", real, cause.second.first, cause.first,
                          std::make_shared<const StrandedVolumes::Volumes>(std::move(cause.second.second))});
    }
  }
}

}  // namespace

Job find_stranded_volumes(std::shared_ptr<const Policy> before, std::shared_ptr<const Policy> after,
                          const RecordsById& frameworks, const ClusterView& view,
                          std::vector<StrandedVolumes>& stranded) {
  AgentsByVolumeOwner owners;
  co_yield find_volumes(view.agent_list(), owners);
  for (const std::string& role : after->abandon_volumes) owners.erase(role);
  if (owners.empty()) co_return;

  const IdleCluster old_cluster(before, view);
  const IdleCluster new_cluster(after, view);
  std::map<std::string, std::vector<StrandedVolumes>> by_signature;
  std::string id;
  for (auto entry = frameworks.begin(); entry != frameworks.end(); entry = frameworks.upper_bound(id)) {
    id = entry->first;
    const std::string name = entry->second.asked().framework_info().name();
    const PolicyAndTerms was{old_cluster, resolve(before, entry->second, kAlways)};
    const PolicyAndTerms would_be{new_cluster, resolve(after, entry->second, kAlways)};
    const auto alike = by_signature.try_emplace(offer_signature(entry->second, *was.terms, *would_be.terms));
    if (alike.second) co_yield judge_volumes(was, would_be, owners, alike.first->second);
    for (const StrandedVolumes& found : alike.first->second) {
      stranded.push_back(found);
      stranded.back().framework_name = name;
    }
    co_yield Job::kPause;
  }
}

std::string stranded_text(std::span<const StrandedVolumes> stranded) {
  std::vector<std::string> sentences;
  std::set<std::string> roles;
  std::size_t named = 0;
  std::size_t all = 0;
  for (const StrandedVolumes& some : stranded) {
    roles.insert(some.role);
    all += some.volumes->count;
    std::vector<std::string> names;
    for (const auto& [hostname, volume] : some.volumes->named) {
      if (named == StrandedVolumes::kMostNamed) break;
      ++named;
      names.push_back(words::quote(volume) + " on " + hostname);
    }
    if (names.empty()) continue;
    sentences.push_back("framework " + words::quote(some.framework_name) + " would be cut off from " +
                        (names.size() == 1 ? "volume " : "volumes ") + words::join(names) + " of role " +
                        words::quote(some.role) + " (" + some.cause + ')');
  }
  if (named < all) sentences.push_back("and " + std::to_string(all - named) + " more");
  sentences.push_back("if that is meant, add 'abandon_volumes: [" + words::join(roles) + "]'");
  return words::printable(words::join(sentences, "; "));
}

}  // namespace mpp
