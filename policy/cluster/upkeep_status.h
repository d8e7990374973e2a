#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/mesos/amounts.h"

namespace mpp {

// A role's quota at the master, whoever set it.
struct QuotaStatus {
  Amounts guarantee;
  Amounts limit;
  Amounts consumed;     // by the role and those below it: allocations and reservations
  std::string problem;  // why the policy's quota is not in force; empty if it is
};

// An entry of the policy's `reservations`.
struct ReservationStatus {
  std::string name;
  std::string role;
  int wanted = 0;
  int placed = 0;
  std::string problem;  // why no more can be placed; empty while placing goes well
};

// How far quotas and reservations are true on the master.
struct UpkeepStatus {
  std::map<std::string, QuotaStatus, std::less<>> quotas;  // by role
  std::vector<ReservationStatus> reservations;
};

}  // namespace mpp
