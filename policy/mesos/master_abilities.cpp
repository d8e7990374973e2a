#include "policy/mesos/master_abilities.h"

#include <re2/re2.h>

#include <algorithm>

namespace mpp {
namespace {

constexpr std::uint32_t mesos_release(std::uint32_t major, std::uint32_t minor, std::uint32_t patch = 0) {
  return (major * 1000 + minor) * 1000 + patch;
}

std::string release_line(std::uint32_t release) {
  return std::to_string(release / 1'000'000) + '.' + std::to_string(release / 1000 % 1000);
}

struct FeatureRow {
  std::string_view name;
  std::uint32_t since;
};

FeatureRow feature_row(MasterAbilities::Feature feature) {
  using Feature = MasterAbilities::Feature;
  switch (feature) {
    case Feature::kSuppressedRoles:
      return {"suppressed_roles in SUBSCRIBE", mesos_release(1, 5)};
    case Feature::kOperatorTeardown:
      return {"the operator's TEARDOWN", mesos_release(1, 5)};
    case Feature::kUpdateFramework:
      return {"UPDATE_FRAMEWORK", mesos_release(1, 9)};
    case Feature::kUpdateQuota:
      return {"UPDATE_QUOTA", mesos_release(1, 9)};
    case Feature::kOfferConstraints:
      break;
  }
  return {"offer_constraints", mesos_release(1, 11)};
}

// The releases from `first` up to `mended`. A fix went into each line of releases that was maintained then.
struct DefectRow {
  MasterAbilities::Defect defect;
  std::uint32_t first;
  std::uint32_t mended;
};

constexpr DefectRow kDefectRows[] = {
    {MasterAbilities::Defect::kSuppressedRoleChange, mesos_release(1, 5), mesos_release(1, 7, 3)},
    {MasterAbilities::Defect::kSuppressedRoleChange, mesos_release(1, 8), mesos_release(1, 8, 1)},
    {MasterAbilities::Defect::kOperatorEvents, mesos_release(1, 5), mesos_release(1, 5, 1)},
    {MasterAbilities::Defect::kReservationWithoutScalars, mesos_release(1, 4, 2), mesos_release(1, 5, 3)},
    {MasterAbilities::Defect::kReservationWithoutScalars, mesos_release(1, 6), mesos_release(1, 6, 2)},
    {MasterAbilities::Defect::kReservationWithoutScalars, mesos_release(1, 7), mesos_release(1, 7, 2)},
    {MasterAbilities::Defect::kPrincipalMetrics, 0, mesos_release(1, 5)},
    {MasterAbilities::Defect::kAgentQuotesNothing, 0, mesos_release(1, 6)},
    {MasterAbilities::Defect::kAgentChecksAsExecutor, 0, mesos_release(1, 5, 2)},
    {MasterAbilities::Defect::kAgentChecksAsExecutor, mesos_release(1, 6), mesos_release(1, 6, 2)},
    {MasterAbilities::Defect::kAgentChecksAsExecutor, mesos_release(1, 7), mesos_release(1, 7, 1)},
};

}  // namespace

MasterAbilities::MasterAbilities(std::string_view version) {
  static const RE2 form(R"(^(\d{1,3})\.(\d{1,3})\.?(\d{0,3}))");
  std::uint32_t major = 0, minor = 0;
  std::string patch;
  if (RE2::PartialMatch({version.data(), version.size()}, form, &major, &minor, &patch))
    release_ = mesos_release(major, minor, patch.empty() ? 0 : static_cast<std::uint32_t>(std::stoul(patch)));
}

MasterAbilities MasterAbilities::newest() { return MasterAbilities("1.11.0"); }

bool MasterAbilities::can(Feature feature) const {
  if (feature == Feature::kSuppressedRoles && has(Defect::kSuppressedRoleChange)) return false;
  return release_ >= feature_row(feature).since;
}

bool MasterAbilities::has(Defect defect) const {
  return !known() || std::ranges::any_of(kDefectRows, [&](const DefectRow& row) {
    return row.defect == defect && release_ >= row.first && release_ < row.mended;
  });
}

std::string MasterAbilities::lacks(Feature feature) const {
  if (can(feature)) return "";
  const FeatureRow row = feature_row(feature);
  return std::string(row.name) + " needs Mesos " + release_line(row.since) + " or later, and the master " +
         (known() ? "is " + release_line(release_) + '.' + std::to_string(release_ % 1000)
                  : "does not tell its version");
}

}  // namespace mpp
