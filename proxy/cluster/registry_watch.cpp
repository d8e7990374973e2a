#include "proxy/cluster/registry_watch.h"

#include <set>
#include <string>

#include "policy/mesos/registry.pb.h"

namespace mpp {
namespace {

// After a refusal: the endpoint may need other rights than the operator API.
constexpr auto kRegistryRetry = std::chrono::minutes(1);

}  // namespace

void RegistryWatch::run() {
  const Time asked = loop_.now();
  const ClusterView& view = governor_.view();
  const bool in_question =
      (!view.tasks().lost_agents().empty() && !governor_.policy()->pools.empty()) ||
      (!view.awaited_agents().empty() && governor_.cluster_context().summary.needs_tasks);
  if (!in_question || asked < ask_after_ || runner_.busy()) return;
  ask_after_ = asked + kRegistryRetry;
  call_ = api_.get_registry([this, asked](const mesos::Registry& registry) {
    TaskList& tasks = governor_.view().tasks();
    const auto add_lost = [&](const mesos::Registry::Entries& entries, std::set<std::string>& ids) {
      for (const mesos::Registry::Entry& entry : entries.slaves()) {
        const std::string& id = (entry.has_info() ? entry.info().id() : entry.id()).value();
        if (tasks.lost_agents().contains(id)) ids.insert(id);
      }
    };
    for (const mesos::Registry::Entry& entry : registry.gone().slaves())
      governor_.view().note_gone(entry.id().value());
    std::set<std::string> gone, listed;
    add_lost(registry.gone(), gone);
    add_lost(registry.slaves(), listed);
    add_lost(registry.unreachable(), listed);
    const Time now = loop_.now();
    runner_.start(tasks.note_registry(std::move(gone), std::move(listed), now), [] {});
    ask_after_ = now + pace_.rest_after(now - asked, registry.slaves().slaves_size());
  });
}

}  // namespace mpp
