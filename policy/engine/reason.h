#pragma once

#include <span>
#include <string_view>

namespace mpp {

// Why an agent is kept from a framework, or a request of its is refused. Each has a row in `reasons()`.
enum class Reason {
  kNone,
  // The master would not make the offer.
  kInactive,
  kGpus,
  kRemote,
  kUnallocatable,
  // The proxy drops the offer.
  kBarred,
  kConstraint,
  kOwnConstraints,
  kDedicated,
  kNotWhole,
  kHeldWhole,
  kFirstPick,
  kClaimed,
  kPoolEmpty,
  kLimit,
  kDeclined,
  kNothingShown,
  kViewUnknown,
  kRoleChange,
  // The proxy refuses the request.
  kRejected,
  kIdentity,
  kUpdate,
  kOffer,
  kResources,
  kContainer,
  kTasks,
  kExecutor,
  kOperation,
  kPool,
  kBeyondLimit,
  kAgent,
  // A subscription is turned away, and no rule is to blame.
  kAuthentication,
  kInvalid,
  kMaster,
};

// All that metrics, logs, audit and explanations know of a reason.
struct ReasonRow {
  enum class Kind { kNotOffered, kDrop, kRefusal };

  Reason reason;
  Kind kind;
  std::string_view name;             // the label in metrics and logs
  std::string_view audit_kind = {};  // the label under `mode: audit`; empty where audit does not report it
  // Of an agent that is kept away, and of those that are not. "{}" stands for the entry's name.
  std::string_view failing = {};
  std::string_view passing = {};
  double filter_seconds = 5;  // for the decline, unless the decision is lasting
};

[[nodiscard]] std::span<const ReasonRow> reasons();
// Not for kNone.
[[nodiscard]] const ReasonRow& row_of(Reason reason);
[[nodiscard]] inline std::string_view name_of(Reason reason) { return row_of(reason).name; }

}  // namespace mpp
