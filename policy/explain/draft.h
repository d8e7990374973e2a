#pragma once

#include <string>
#include <string_view>

#include "policy/cluster/upkeep_status.h"
#include "policy/explain/recent_findings.h"
#include "policy/explain/report.pb.h"
#include "policy/protocol/governor.h"

namespace mpp {

// All that an explanation draws on.
struct Evidence {
  const Governor& governor;
  const RecentFindings& recent;
  const UpkeepStatus& upkeep;
  bool master_up = true;
  std::string view_error = {};  // why the cluster view is unknown, where a cause is known
  Time now;
};

// Whether a framework is this user's: by its verified principal, or by its address if it showed no
// credentials.
[[nodiscard]] bool is_own(const FrameworkRecord& framework, const Peer& user);

// One framework's explanation while it is written, and who is to read it.
struct Draft : Evidence {
  const Peer* user;  // null for an administrator
  report::Explanation& out;
  std::string id;  // of the framework

  void mention(std::string_view kind, std::string text) { blame_if(false, kind, std::move(text)); }
  // The first text that it is given is the verdict.
  void conclude(const std::string& verdict);
  // Both, for a cause that is enough to keep all offers away.
  void blame(std::string_view kind, std::string text) { blame_if(true, kind, std::move(text)); }
  // Blames the cause if it is `decisive`, and else only mentions it.
  void blame_if(bool decisive, std::string_view kind, std::string text);

  // As in "'spark' (5c1e-0003)". Empty for a framework of which the reader is not to learn.
  [[nodiscard]] std::string framework_text(std::string_view other) const;
};

}  // namespace mpp
