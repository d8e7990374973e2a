#pragma once

// The driver's messages in terms of v1 calls and events, and back.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "policy/protocol/driver_machine.h"
#include "policy/time.h"

namespace mpp {

// All messages but the current driver's Call are named so on the wire.
inline constexpr std::string_view kInternalPackage = "mesos.internal.";

struct UnreadMessage {
  bool known = true;  // false if the name is at fault, and not the body
  std::string why;
};

// Any message of a scheduler, in the current form or a legacy one. Authentication is not among them.
[[nodiscard]] std::variant<DriverRequest, UnreadMessage> read_driver_message(std::string_view name,
                                                                             std::string_view body);

struct DriverContext {
  const mesos::FrameworkID& framework_id;
  const std::string& master_pid;
  bool master_pid_may_change;  // another proxy may take over
  Time now;
};

using MessageForDriver = std::shared_ptr<const google::protobuf::Message>;

// What a master would send a driver for this event, which is gutted and must outlive the message. Null for
// SUBSCRIBED, whose message depends on how the driver asked, and for events that a driver has no form for.
[[nodiscard]] MessageForDriver driver_message_for(mesos::Event& event, const DriverContext& context);

}  // namespace mpp
