#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "policy/cluster/interned.h"
#include "policy/cluster/listing.h"
#include "policy/mesos/agent_facts.h"
#include "policy/mesos/master_abilities.h"
#include "policy/text/by_name.h"

namespace mpp {

// What the proxy keeps of an agent. Agents with equal attributes, or equal resources, share one copy of them.
class KnownAgent {
 public:
  using Message = mesos::OperatorResponse::GetAgents::Agent;

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& hostname() const { return hostname_; }
  [[nodiscard]] const Attributes& attributes() const { return traits_->attributes(); }
  [[nodiscard]] const mesos::DomainInfo& domain() const { return traits_->domain(); }
  // Connected to the master, and not deactivated.
  [[nodiscard]] bool active() const { return active_; }
  [[nodiscard]] MasterAbilities release() const { return release_; }
  // In normal form, which is Mesos's post-refinement format.
  [[nodiscard]] const Resources& total_resources() const { return stock_->resources; }
  // Over all roles, without revocable resources.
  [[nodiscard]] const Amounts& totals() const { return stock_->totals; }
  [[nodiscard]] AgentFacts facts() const;
  // Its index in AgentList::places.
  [[nodiscard]] std::size_t place() const { return place_; }

  // The agent's state, and its allocated and offered resources in normal form, as of the last GET_AGENTS.
  // Each call parses them anew.
  [[nodiscard]] Message use() const;
  // The same, with its AgentInfo and its total resources.
  [[nodiscard]] Message message() const;

 private:
  friend class AgentList;
  struct Stock {
    Resources resources;
    Amounts totals;
  };

  std::string id_;
  std::string hostname_;
  std::shared_ptr<const mesos::AgentInfo> traits_;  // only attributes and domain
  std::shared_ptr<const Stock> stock_;
  std::string use_;  // a serialised Message; see `use`
  bool active_ = false;
  MasterAbilities release_;
  std::uint32_t place_ = 0;
  std::uint32_t listed_in_ = 0;  // the number of the last GET_AGENTS that had it
};

// The agents that the master lists.
class AgentList {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    // An agent has been added (1) or removed (-1). A change is reported as -1 and then 1, with the same
    // object.
    virtual void agent_counted(const KnownAgent& agent, int sign) = 0;
  };
  // An agent keeps its index in `places` until the master removes it, so a Job can walk them and pause.
  struct Place {
    const KnownAgent* agent = nullptr;  // null if the place is free
    std::uint64_t version = 0;          // the list's `version` when this agent last changed
  };
  // Called when the master has added an agent (true) or removed it.
  using OnMove = std::function<void(const std::string& id, bool added)>;
  using Ids = std::unordered_set<std::string>;

  AgentList(Observer* observer, OnMove on_move) : observer_(observer), on_move_(std::move(on_move)) {}
  AgentList(AgentList&&) = delete;

  // Adds or updates an agent.
  void put(KnownAgent::Message message) { take(message); }
  void erase(const std::string& id);
  // Replaces all agents but the `spared` with those that the master lists.
  Job reset(const Listing& listing, const Ids& spared);
  // Marks every agent as changed, as when the master's region becomes known.
  void touch_all();

  [[nodiscard]] const ByName<KnownAgent>& all() const { return agents_; }
  [[nodiscard]] const std::vector<Place>& places() const { return places_; }
  // Rises whenever an agent comes or goes, or its facts, total resources or state change.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  // The attribute names that some agent has twice, as in `--attributes="rack:a;rack:b"`.
  [[nodiscard]] const std::map<std::string, int, std::less<>>& repeated_attributes() const {
    return repeated_;
  }
  // What the active agents have together.
  [[nodiscard]] const Amounts& active_totals() const { return active_totals_; }
  // How many agents have this host name.
  [[nodiscard]] int named(std::string_view hostname) const;

 private:
  void take(KnownAgent::Message& message);
  void count(const KnownAgent& agent, int sign);

  Observer* observer_;
  OnMove on_move_;
  ByName<KnownAgent> agents_;
  std::vector<Place> places_;
  std::vector<std::uint32_t> free_places_;
  std::uint64_t version_ = 0;
  std::uint32_t listings_ = 0;
  ByName<int> hostnames_;
  Amounts active_totals_;
  std::map<std::string, int, std::less<>> repeated_;
  Interned<std::string, mesos::AgentInfo> traits_;  // this and the next are keyed by the serialised value
  Interned<std::string, KnownAgent::Stock> stocks_;
};

// The agents that pass a test, such as a rule's constraints. The test must depend on the agent alone. The
// subset is worked out a few agents at a time, and afterwards only agents that have changed are tested again.
class AgentSubset {
 public:
  // Tests at most `budget` agents, and lowers `budget` by as many. True once a pass over all agents is
  // complete.
  bool update(const AgentList& agents, int& budget, const std::function<bool(const KnownAgent&)>& test);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool contains(std::size_t place) const { return place < members_.size() && members_[place]; }

 private:
  std::vector<bool> members_;  // by place
  std::size_t size_ = 0;
  std::uint64_t tested_version_ = 0;  // the list's version when the last complete pass began
  std::uint64_t round_version_ = 0;   // and when this pass began
  std::size_t next_ = 0;              // the place at which this pass goes on
};

}  // namespace mpp
