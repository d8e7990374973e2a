#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "policy/archive.h"
#include "policy/mesos/resources.h"
#include "policy/rules/policy.h"

namespace mpp {

struct PoolStatus {
  std::string name;
  Milli capacity = 0;
  Milli used = 0;      // by tasks, and by frameworks' idle reservations; it can exceed the capacity
  Milli reserved = 0;  // set aside for roles, by the policy or by frameworks
};

// What is free in each of the policy's `pools`, such as 10 licences. A pool is kept as Mesos resources, some
// of them reserved, so that it is shown and bound like an agent's. The master knows nothing of pools, so the
// proxy records each task's share in labels of that task:
//
//   pool=matlab;from=*;amount=2      pool=public-ip;from=5c0fe1a2b3d4e5f6;item=192.0.2.10
//
// where `from` is "*" or a hash of the reservation that the share was drawn from.
class PoolLedger {
 public:
  PoolLedger(Archive& archive, const Archived& archived);

  // Takes the pools of a new policy. No task is ended if a pool shrinks. A removed pool loses its
  // reservations.
  void define(const std::vector<Pool>& pools);
  [[nodiscard]] bool defines(std::string_view pool) const { return pools_.contains(pool); }
  [[nodiscard]] Milli capacity(std::string_view pool) const;
  [[nodiscard]] std::vector<PoolStatus> status() const;

  // What a framework in this real role could draw, in normal form, its nearest reservations first.
  [[nodiscard]] Resources available(std::string_view pool, std::string_view role) const;
  // Up to `amount` of what is `available`, leaving out frameworks' reservations. It changes nothing.
  [[nodiscard]] Resources draw(std::string_view pool, std::string_view role, Milli amount) const;

  // How much the role could `draw` once each role has taken what `promised` has under its name, as for
  // outstanding offers. It is below zero if this role has been promised more than there is.
  [[nodiscard]] Milli spare(std::string_view pool, std::string_view role, const Amounts& promised = {}) const;

  // The values of the labels that record a share.
  [[nodiscard]] static std::vector<std::string> labels_for(mesos::Resource share);
  // Adds (1) or frees (-1) the shares in a task's labels, and returns their sums by pool. A malformed label
  // is ignored.
  Amounts charge(const std::vector<std::string>& labels, int sign);

  // Counts shares that no label records: those of tasks that ran before their rule had the pool.
  void charge_unlabelled(const std::string& pool, Milli amount);

  // These take bound resources, in any format. A framework releases its own reservations first.
  void reserve(mesos::Resource resource, const std::string& framework_id);
  void unreserve(mesos::Resource resource, const std::string& framework_id);
  void release_all_of(const std::string& framework_id);
  // Older versions stored no framework with a reservation. This gives each such reservation the framework
  // that `owner_of` finds, and ends it if that finds none.
  void find_owners(const std::function<std::string(const mesos::Resource&)>& owner_of);

  // What has happened to any pool since the last call.
  struct Changes {
    bool freed = false;  // more may be available
    bool drawn = false;  // less may be
  };
  [[nodiscard]] Changes take_changes() { return std::exchange(changes_, {}); }

 private:
  struct Use {
    Amounts amounts;  // by `from`
    std::map<std::string, int, std::less<>> items;
    Milli total = 0;  // with unlabelled shares, and with an item as often as it is held
  };

  struct Reserved {
    mesos::Resource resource;
    std::string owner;
  };

  void changed(const std::string& pool, bool more_free);
  [[nodiscard]] Resources parts_of(const Pool& pool) const;
  [[nodiscard]] const Resources& free_parts(const Pool& pool) const;
  void store(const std::string& pool);

  Archive& archive_;
  std::map<std::string, Pool, std::less<>> pools_;
  std::map<std::string, std::vector<Reserved>, std::less<>> reserved_;
  std::map<std::string, Use, std::less<>> use_;
  mutable std::map<std::string, Resources, std::less<>> free_;  // a cache
  Changes changes_;
};

}  // namespace mpp
