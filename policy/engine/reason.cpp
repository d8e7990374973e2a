#include "policy/engine/reason.h"

#include <cstddef>
#include <iterator>

namespace mpp {
namespace {

using ReasonKind = ReasonRow::Kind;

constexpr ReasonRow kReasonRows[] = {
    {Reason::kInactive, ReasonKind::kNotOffered, "inactive", "", "is inactive at the master",
     "active at the master"},
    {Reason::kGpus, ReasonKind::kNotOffered, "gpus", "",
     "has GPUs, and the framework lacks the capability GPU_RESOURCES",
     "without GPUs, as the framework lacks GPU_RESOURCES"},
    {Reason::kRemote, ReasonKind::kNotOffered, "remote", "",
     "is outside the master's region, and the framework lacks the capability REGION_AWARE",
     "in the master's region, as the framework lacks REGION_AWARE"},
    {Reason::kUnallocatable, ReasonKind::kNotOffered, "reserved", "",
     "has all its CPUs and memory reserved for other roles",
     "with CPUs or memory that no other role has reserved"},

    {Reason::kBarred, ReasonKind::kDrop, "barred", "",
     "is not offered, because the policy rejects the role or an order holds it",
     "left, as the policy rejects the role"},
    {Reason::kConstraint, ReasonKind::kDrop, "constraint", "constraint", "fails a constraint of {}",
     "passing the constraints of {}"},
    {Reason::kOwnConstraints, ReasonKind::kDrop, "own_constraints", "",
     "fails the framework's own offer constraints or minimum resources",
     "passing the framework's own offer constraints"},
    {Reason::kDedicated, ReasonKind::kDrop, "dedicated", "offers", "is dedicated to rule {}",
     "not dedicated to rule {}"},
    {Reason::kNotWhole, ReasonKind::kDrop, "not_whole", "offers",
     "runs another framework's tasks or executors, which whole_agent forbids",
     "free of other frameworks' tasks and executors, for whole_agent"},
    {Reason::kHeldWhole, ReasonKind::kDrop, "held_whole", "offers",
     "is taken by a whole_agent framework under rule {}",
     "not taken by a whole_agent framework under rule {}"},
    {Reason::kFirstPick, ReasonKind::kDrop, "first_pick", "",
     "is kept for a first_pick framework under rule {}", "not kept for a first_pick framework under rule {}",
     1},
    {Reason::kClaimed, ReasonKind::kDrop, "claimed", "",
     "is being emptied for a reservation or a waiting framework",
     "not being emptied for a reservation or a waiting framework"},
    {Reason::kPoolEmpty, ReasonKind::kDrop, "pool_empty", "",
     "cannot be used, as a per_task pool has no share free", "with a share of each per_task pool"},
    {Reason::kLimit, ReasonKind::kDrop, "limit", "",
     "cannot be used, as a limit leaves no CPU, no memory, no task or no share of a pool",
     "within the limits"},
    {Reason::kDeclined, ReasonKind::kDrop, "declined", "",
     "was declined or sat on, and the filter has yet to end", "not declined"},
    {Reason::kNothingShown, ReasonKind::kDrop, "nothing_shown", "offers",
     "has nothing to show: offers.resources hides it, or it holds another scheduler's volumes or labels",
     "with resources that the framework may see"},
    {Reason::kViewUnknown, ReasonKind::kDrop, "view_unknown", "",
     "is held back until the master has reported all agents and tasks to the proxy",
     "not held back until the master has reported all agents and tasks", 1},
    {Reason::kRoleChange, ReasonKind::kDrop, "role_change", "",
     "is offered to a role that the framework is entering or has left", "offered to one of its present roles",
     0},

    {Reason::kRejected, ReasonKind::kRefusal, "rejected", "reject"},
    {Reason::kIdentity, ReasonKind::kRefusal, "identity"},
    {Reason::kUpdate, ReasonKind::kRefusal, "update"},
    {Reason::kOffer, ReasonKind::kRefusal, "offer"},
    {Reason::kResources, ReasonKind::kRefusal, "resources"},
    {Reason::kContainer, ReasonKind::kRefusal, "container", "container"},
    {Reason::kTasks, ReasonKind::kRefusal, "tasks", "tasks"},
    {Reason::kExecutor, ReasonKind::kRefusal, "executor"},
    {Reason::kOperation, ReasonKind::kRefusal, "operation"},
    {Reason::kPool, ReasonKind::kRefusal, "pool"},
    {Reason::kBeyondLimit, ReasonKind::kRefusal, "limit"},
    {Reason::kAgent, ReasonKind::kRefusal, "agent"},

    {Reason::kAuthentication, ReasonKind::kRefusal, "authentication"},
    {Reason::kInvalid, ReasonKind::kRefusal, "invalid"},
    {Reason::kMaster, ReasonKind::kRefusal, "master"},
};

constexpr bool rows_follow_the_enum() {
  for (std::size_t index = 0; index < std::size(kReasonRows); ++index) {
    if (static_cast<std::size_t>(kReasonRows[index].reason) != index + 1) return false;
  }
  return true;
}
static_assert(rows_follow_the_enum());

}  // namespace

std::span<const ReasonRow> reasons() { return kReasonRows; }

const ReasonRow& row_of(Reason reason) { return kReasonRows[static_cast<std::size_t>(reason) - 1]; }

}  // namespace mpp
