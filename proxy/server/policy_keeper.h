#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metrics/condition.h"
#include "proxy/admin/journal.h"
#include "proxy/net/worker.h"
#include "proxy/orders/order_keeper.h"
#include "proxy/server/file_watch.h"
#include "proxy/server/gateway.h"
#include "proxy/server/group_policy.h"
#include "proxy/state/store.h"

namespace mpp {

// Keeps the policy file in force as it changes, and the last good one while it is bad. In a group, the file
// of any host counts, and only when it has changed.
class PolicyKeeper {
 public:
  // Reads the file, which blocks.
  PolicyKeeper(net::Loop& loop, std::string path, Journal& journal, ProxyCondition& condition);

  // Makes it one of a group, in which it starts as a standby. Blocks.
  void join(const config::Config& config, const Membership& membership);

  // The policy to start with: the last good one, or if there is none, the file's. Throws std::runtime_error
  // with the file's errors if there is neither. A file that has changed meanwhile may strand volumes, so it
  // follows as a reload. It also throws if the group's policy does not load here, and the file has not
  // changed. `own_state`: the stored policy came from this host's file.
  [[nodiscard]] std::shared_ptr<const Policy> choose(const Store& store, bool own_state);
  // From here on, each good file goes to the gateway's store and, with the orders, to its governor. It is
  // active with the policy that `choose` gave, and watches the cluster.
  void attach(Gateway& gateway, OrderKeeper& orders, bool own_state);
  void detach();
  // For SIGHUP.
  void reload();

  // Reads the text of a former policy again. Null if it no longer loads.
  [[nodiscard]] std::shared_ptr<const Policy> load_stored(const std::string& text) const;

 private:
  struct Version {
    std::string hash;                      // empty if the file cannot be read
    std::shared_ptr<const Policy> policy;  // null if it is bad
    std::string error;
    std::vector<config::Problem> warnings;
  };
  // A good policy that awaits the volume guard's verdict.
  struct Candidate {
    Version version;
    std::string id;    // by which the group knows this change
    std::string host;  // empty for this one
    bool delayed = false;
  };

  [[nodiscard]] static Version parse(const std::string& text, const std::string& path);
  [[nodiscard]] static Version read(const std::string& path);
  void announce(const Version& version);
  void refuse_file(std::string error);
  void read_soon();
  void on_read(Version version);
  bool tell_group(net::Task then);
  void consider_file();
  void on_file_of_other(const std::optional<SavedPolicy>& saved);
  void on_answer(const std::string& refusal);
  void consider(Candidate candidate);
  void on_delay(const std::string& reason);
  void show_delay(const std::string& file, const std::string& reason);
  void conclude(const std::string& refusal);
  void drop_candidate();

  net::Loop& loop_;
  const std::string path_;
  Journal& journal_;
  ProxyCondition& condition_;
  FileWatch watch_;
  Version file_;       // as last read
  std::string error_;  // why that was refused
  Version good_;       // in force, while this proxy is active
  std::optional<Candidate> candidate_;
  std::shared_ptr<const Policy> announced_;  // to the journal
  unsigned readings_ = 0;
  Gateway* gateway_ = nullptr;  // null on a standby
  OrderKeeper* orders_ = nullptr;
  std::optional<GroupPolicy> group_;
  net::Worker worker_;
};

}  // namespace mpp
