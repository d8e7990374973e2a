#include "policy/engine/launches/shares.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "policy/cluster/agent_stock.h"
#include "policy/mesos/commands.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::string pool_variable(const std::string& pool) {
  std::string name = "POOL_";
  for (const unsigned char letter : pool)
    name += std::isalnum(letter) ? static_cast<char>(std::toupper(letter)) : '_';
  return name;
}

// Why these tasks could not have their shares even with all of the pool free. What is set aside for
// other roles counts as not there, and is not told of.
std::optional<std::string> beyond_pool(const Pool& pool, const PoolUse& use, const Lens& lens,
                                       std::span<mesos::TaskInfo* const> tasks) {
  Milli reach = pool.capacity.amount;
  std::vector<const PoolShare*> foreign;
  for (const auto& [role, share] : pool.reserved) {
    if (role == lens.real || is_ancestor(role, lens.real)) continue;
    reach -= share.amount;
    foreign.push_back(&share);
  }
  Resources asked;
  for (const mesos::TaskInfo* task : tasks) {
    if (use.per_task > 0) *asked.Add() = scalar_resource(pool.name, use.per_task);
    for (const mesos::Resource& resource : task->resources()) {
      if (use.per_task == 0 && resource.name() == pool.name) *asked.Add() = resource;
    }
  }
  if (use.per_task == 0 && !asked.empty()) {
    std::unordered_set<std::string_view> items(pool.capacity.items.begin(), pool.capacity.items.end());
    for (const PoolShare* share : foreign) {
      for (const std::string& item : share->items) items.erase(item);
    }
    for (const mesos::Resource& share : asked) {
      if (auto error = resource_error(share)) return "invalid share of pool '" + pool.name + "': " + *error;
      if (share.type() != (pool.itemized ? mesos::Value::SET : mesos::Value::SCALAR))
        return "a share of pool '" + pool.name + "' must be a " + (pool.itemized ? "set" : "scalar");
      const auto is_owner = [&](const auto& names) { return names.second == owner_of(share); };
      if (owner_of(share) != kDefaultRole && std::none_of(lens.visible.begin(), lens.visible.end(), is_owner))
        return resource_text(share) + " is not for the offer's role, '" + lens.shown + "'";
      for (const std::string& item : share.set().item()) {
        if (items.erase(item) == 0) return "pool '" + pool.name + "' has no item '" + item + "' to give";
      }
    }
  }
  const Milli amount = amounts_of(asked)[pool.name];
  if (amount <= reach) return std::nullopt;
  return "the launch needs " + milli_text(amount) + " of pool '" + pool.name + "', which has only " +
         milli_text(reach);
}

}  // namespace

Shares::Shares(const Policy& policy, const RoleTerms& role, const PoolLedger* pools, const Amounts& spare,
               Binder& binder)
    : policy_(policy), role_(role), binder_(binder), spare_(spare) {
  if (!pools) return;
  for (const PoolUse& use : role.pools) {
    if (use.per_task > 0) {
      free_.MergeFrom(pools->draw(use.pool, role.real, amount_in(spare, use.pool)));
    } else {  // many offers show the same free part, so what counts is what is free now
      for (const mesos::Resource& part : pools->available(use.pool, role.real)) {
        binder_.add(part);
        if (framework_reservation(part)) reserved_[use.pool] += size_of(part);
      }
    }
  }
}

bool Shares::is_shown(const std::string& name) const {
  return std::ranges::any_of(role_.pools,
                             [&](const PoolUse& use) { return use.pool == name && use.per_task == 0; });
}

Resources Shares::split(Resources& resources) const {
  return take_out(resources, [&](const mesos::Resource& resource) { return is_shown(resource.name()); });
}

Binder::Error Shares::reserve(const Resources& resources) {
  for (const auto& [name, amount] : amounts_of(resources)) {
    const Milli* spare = is_shown(name) ? find_in(spare_, name) : nullptr;
    if (spare && reserved_[name] + amount > *spare)
      return "a limit leaves too little of pool '" + name + "' to reserve " + milli_text(amount);
    if (spare) reserved_[name] += amount;
  }
  return std::nullopt;
}

Decision Shares::check_size(std::span<mesos::TaskInfo* const> tasks) const {
  for (const PoolUse& use : role_.pools) {
    const auto pool = std::ranges::find(policy_.pools, use.pool, &Pool::name);
    if (pool == policy_.pools.end()) continue;
    if (auto error = beyond_pool(*pool, use, *role_.lens, tasks))
      return {.reason = Reason::kPool, .text = std::move(*error)};
  }
  return {};
}

// Objects only in the name of a limit. A pool that runs out says so itself.
Decision Shares::count(const std::string& name, Milli amount) {
  const Milli* spare = amount > 0 ? find_in(spare_, name) : nullptr;
  if (!spare || (counted_[name] += amount) <= *spare) return {};
  const Bound* tightest = nullptr;
  for (const Bound& bound : role_.bounds) {
    const Milli* most = bound.binds && bound.limit ? find_in(bound.limit->most, name) : nullptr;
    if (most && (!tightest || *most < tightest->limit->most.at(name))) tightest = &bound;
  }
  if (!tightest) return {};
  const Milli most = tightest->limit->most.at(name);
  return {.reason = Reason::kBeyondLimit,
          .entry = tightest->entry,
          .retry = counted_[name] <= most,
          .text = "the launch needs " + milli_text(counted_[name]) + ' ' + name + ", and " +
                  milli_text(std::max<Milli>(*spare, 0)) + " of limits." +
                  std::string(name_of(tightest->limit->scope)) + ' ' + milli_text(most) + " are free for it"};
}

Decision Shares::draw(mesos::TaskInfo& task, Resources asked, std::vector<std::string>& labels) {
  if (Decision decision = count(kTaskCount, 1000); !decision.passes() || role_.pools.empty()) return decision;
  Amounts wanted = amounts_of(asked);
  for (const PoolUse& use : role_.pools) {
    if (Decision decision = count(use.pool, use.per_task + wanted[use.pool]); !decision.passes())
      return decision;
  }
  const auto too_little = [](std::string text) {
    return Decision{.reason = Reason::kPool, .retry = true, .text = std::move(text)};
  };
  if (const Binder::Error error = binder_.bind(asked))
    return too_little("not enough of a pool is free: " + *error);
  for (const PoolUse& use : role_.pools) {
    if (use.per_task == 0) continue;
    Resources share;
    move_amount(free_, share, use.pool, use.per_task, false);
    drawn_.MergeFrom(share);
    if (amounts_of(share)[use.pool] < use.per_task)
      return too_little("not enough of pool '" + use.pool + "' is free");
    asked.MergeFrom(share);
  }

  std::map<std::string, mesos::Resource> sums;
  for (const mesos::Resource& share : asked) {
    if (size_of(share) == 0) continue;
    for (std::string& value : PoolLedger::labels_for(share)) {
      mesos::Label& label = *task.mutable_labels()->add_labels();
      label.set_key(std::string(kPoolLabel));
      label.set_value(labels.emplace_back(std::move(value)));
    }
    if (const auto [sum, first] = sums.try_emplace(share.name(), share); !first)
      add_value(sum->second, share);
  }
  if (!task.has_command()) return {};
  for (const auto& [pool, sum] : sums) {
    const std::string value =
        sum.has_scalar() ? milli_text(size_of(sum)) : words::join(sum.set().item(), ",");
    set_variable(*task.mutable_command(), pool_variable(pool), value);
  }
  return {};
}

void Shares::commit() {
  drawn_.Clear();
  for (const auto& [name, amount] : std::exchange(counted_, {})) spare_[name] -= amount;
}

void Shares::roll_back() {
  counted_.clear();
  drawn_.MergeFrom(free_);
  free_.Swap(&drawn_);
  drawn_.Clear();
}

}  // namespace mpp
