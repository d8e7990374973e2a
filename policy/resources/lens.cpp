#include "policy/resources/lens.h"

#include <algorithm>

#include "policy/mesos/repeated.h"
#include "policy/mesos/roles.h"
#include "policy/resources/owners.h"

namespace mpp {
namespace {

bool lists_type(const Lens& lens, const mesos::Resource& resource) {
  return lens.types.empty() || std::ranges::find(lens.types, resource.name()) != lens.types.end();
}

// Adds each resource at one of `indexes` to another that looks the same, if there is one.
void merge_lookalikes(Resources& resources, const std::vector<int>& indexes) {
  for (auto index = indexes.rbegin(); index != indexes.rend(); ++index) {
    const mesos::Resource& resource = resources[*index];
    const auto twin = std::ranges::find_if(resources, [&](const mesos::Resource& other) {
      return &other != &resource && same_identity(other, resource);
    });
    if (twin == resources.end() || !is_divisible(resource)) continue;
    add_value(*twin, resource);
    remove_at(resources, *index);
  }
}

}  // namespace

bool Lens::show(mesos::Resource& resource) const {
  if (!lists_type(*this, resource)) return false;
  if (resource.has_allocation_info()) resource.mutable_allocation_info()->set_role(shown);
  Reservations& stack = *resource.mutable_reservations();
  if (stack.empty()) return true;
  if (!visible.contains(owner_of(resource))) {
    if (!borrows || is_claimed(resource)) return false;
    stack.Clear();
    return true;
  }
  // What is shown must still be a stack that a master could send: each role below the one before.
  const std::string* above = nullptr;
  for (int index = stack.size() - 1; index >= 0; --index) {
    const auto name = visible.find(stack[index].role());
    if (name != visible.end() && (!above || is_ancestor(name->second, *above))) {
      stack[index].set_role(name->second);
      above = &name->second;
    } else {
      remove_at(stack, index);
    }
  }
  return true;
}

bool Lens::shows(const mesos::Resource& resource) const {
  const std::string_view owner = owner_of(resource);
  return lists_type(*this, resource) &&
         (owner == kDefaultRole || visible.contains(owner) || (borrows && !is_claimed(resource)));
}

Lens::Effect Lens::show(Resources& resources) const {
  Effect effect;
  if (resources.empty()) return effect;
  const auto is_plain = [&](const mesos::Resource& resource) {
    return owner_of(resource) == kDefaultRole && lists_type(*this, resource);
  };
  if (std::ranges::all_of(resources, is_plain)) {
    for (auto& resource : resources) {
      if (resource.has_allocation_info()) resource.mutable_allocation_info()->set_role(shown);
    }
    return effect;
  }

  const auto names_role = [](const mesos::Resource& resource) { return resource.has_role(); };
  const auto has_stack = [](const mesos::Resource& resource) { return !resource.reservations().empty(); };
  const bool legacy =
      std::ranges::any_of(resources, names_role) && std::ranges::none_of(resources, has_stack);
  std::vector<int> redacted;
  int kept = 0;
  keep_if(resources, [&](mesos::Resource& resource) {
    if (resource.has_role() || resource.has_reservation()) normalize(resource);
    const int depth = resource.reservations_size();
    if (!show(resource)) {
      effect.withheld = effect.withheld || lists_type(*this, resource);
      return false;
    }
    if (resource.reservations_size() != depth) redacted.push_back(kept);
    ++kept;
    return true;
  });
  merge_lookalikes(resources, redacted);
  if (legacy) std::for_each(resources.begin(), resources.end(), to_legacy);
  effect.redacted = effect.withheld || !redacted.empty();
  return effect;
}

}  // namespace mpp
