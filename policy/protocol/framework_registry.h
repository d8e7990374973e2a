#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/archive.h"
#include "policy/cluster/former_holders.h"
#include "policy/engine/terms.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// Reads a stored policy again. Null if it no longer loads.
using PolicyLoader = std::function<std::shared_ptr<const Policy>(const std::string& text)>;

// The terms that a framework has now, and those that the master is to be asked to take instead, if any.
struct TermsChoice {
  std::shared_ptr<const Terms> in_force;
  std::shared_ptr<const Terms> proposed = nullptr;
};

// `former` is the policy whose rules gave the framework its roles at the master, or null if there is none.
[[nodiscard]] TermsChoice choose_terms(const std::shared_ptr<const Policy>& former,
                                       const std::shared_ptr<const Policy>& policy,
                                       const FrameworkRecord& record, Time now);

// Every framework that may still exist at the master, with its terms in force, kept in step with the archive.
// The terms are stored as the record and the text of the policy that they come from.
class FrameworkRegistry {
 public:
  using Records = std::map<std::string, FrameworkRecord, std::less<>>;

  FrameworkRegistry(Archive& archive, Usage& usage, FormerHolders& former)
      : archive_(archive), usage_(usage), former_(former) {}

  // Throws std::runtime_error if a stored entry is damaged.
  void restore(const Archived& archived, const std::shared_ptr<const Policy>& policy,
               const PolicyLoader& load);

  [[nodiscard]] const Records& records() const { return records_; }
  [[nodiscard]] const FrameworkRecord* record(std::string_view id) const { return find_in(records_, id); }
  // Null for an unknown framework.
  [[nodiscard]] std::shared_ptr<const Terms> terms(std::string_view id) const;

  // Fills in the record's roles and policy from the terms, and stores it.
  void put(FrameworkRecord& record, std::shared_ptr<const Terms> terms);
  void erase(const std::string& id);

  // Stores the policy that is being replaced, if some framework is under its rules.
  void replace(const Policy& former, const Policy& next);
  // Drops the stored policies that no framework is under any longer.
  void drop_unused_policies();

 private:
  struct InForce {
    std::shared_ptr<const Terms> terms;
    std::vector<std::shared_ptr<Usage::Holder>> holders;  // so that idle reservations count while it is away
  };

  void keep_if_former(const Policy& policy);
  void set_terms(const std::string& id, std::shared_ptr<const Terms> terms);

  Archive& archive_;
  Usage& usage_;
  FormerHolders& former_;
  Records records_;
  ByName<InForce> in_force_;
  std::string hash_in_force_;
  std::set<std::string> stored_policies_;
};

}  // namespace mpp
