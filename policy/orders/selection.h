#pragma once

// What a selector stands for in the cluster as it is now.

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "policy/orders/entries.h"
#include "policy/protocol/governor.h"

namespace mpp {

inline constexpr std::size_t kMostEvictedTasks = 10'000;  // by one order

// A selector that names one framework or task, and fits none or several.
struct Misfit {
  std::string text;
};

// The id of the one framework that has this id or name.
[[nodiscard]] std::variant<std::string, Misfit> find_framework(const Governor& governor,
                                                               const std::string& id_or_name);

// For a hold or a reservation, as in "2 of 7 frameworks".
[[nodiscard]] std::string selection_text(const Governor& governor, const StandingOrder& order);

// The tasks that an evict would end, with the rest of their task groups. It describes them in `answer`.
[[nodiscard]] std::variant<ListedTasks, Misfit> list_tasks(const Governor& governor,
                                                           const StandingOrder& order, OrderAnswer& answer);
// Removes those that are not among `tasks` any more, and gives the keys of the rest.
[[nodiscard]] std::vector<TaskKey> drop_ended(ListedTasks& listed, const TaskList& tasks);

}  // namespace mpp
