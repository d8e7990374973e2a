#pragma once

// The parts of one process of the simulated proxy.

#include "tests/unit/policy/simulation/proxy.h"

namespace mpp::simulation {

// The leader as the process last saw it.
struct Leader {
  int address;
  MasterAbilities abilities;
};

// Carries out the actions of one machine, as proxy/master_links/link.cpp does.
class Link final : private Actions {
 public:
  Link(Proxy& proxy, const std::string& id, LinePtr line);
  ~Link() override;

  [[nodiscard]] FrameworkMachine& machine() { return *machine_; }
  void call(mesos::Call call, int revive);
  void on_client_left();
  void on_leader(const Leader& leader);
  // The process ends, and the master notices that after `unnoticed`.
  void abandon(Duration unnoticed);

 private:
  std::optional<MasterAbilities> choose_master() override;
  void probe(bool ask_holder, const CallOrigin& origin) override;
  void open_stream(const mesos::Call& subscribe, const CallOrigin& origin) override;
  void hold_events(bool held) override;
  void set_stream_aside() override;
  void close_stream() override;
  void close_former_stream() override;
  std::size_t send(const mesos::Call& call, const CallOrigin& origin) override;
  void drop_calls() override;
  void tear_down() override;
  bool flush() override;
  void deliver(mesos::Event& event) override;
  void answer(const CallOrigin& origin, mesos::Call::Type type, int status, std::string_view text) override;
  void end(const SubscriptionEnd& ending) override;
  void wake() override { set_timer(now()); }
  void set_timer(Time time) override;
  [[nodiscard]] bool secret_withdrawn() const override { return false; }
  void notice(Notice notice, std::string_view text) override;

  [[nodiscard]] Time now() const { return timeline_.now(); }
  [[nodiscard]] ConnectionPtr connect() const { return std::make_shared<Connection>(timeline_, address_); }
  void drop_line();

  Proxy& proxy_;
  Timeline& timeline_;
  Master& master_;
  LinePtr line_;
  std::deque<int> revives_;  // the numbers of those that await their answer
  int address_ = 0;
  int stream_id_ = -1;
  ConnectionPtr stream_, former_stream_, calls_, probe_;
  std::shared_ptr<bool> timer_, flushing_;
  Time timer_due_ = Time::max();
  std::optional<FrameworkMachine> machine_;
};

// Keeps the cluster view, as proxy/cluster/view_feed.cpp does.
class ViewFeed {
 public:
  explicit ViewFeed(Proxy& proxy) : proxy_(proxy) {}
  ~ViewFeed();

  void step();

 private:
  void ask(const std::function<void(const mesos::OperatorResponse::GetState&, Time asked)>& take,
           bool events);

  Proxy& proxy_;
  ConnectionPtr stream_, request_;
  Time next_snapshot_, next_poll_;
  std::size_t awaited_ = 0;
  AgentList::Ids newer_;  // an event has told of these since the last poll was sent
};

struct Proxy::Process final : SharedActions, Findings {
  Process(Proxy& host, std::shared_ptr<const Policy> policy);

  [[nodiscard]] bool has_leader() const override { return leader.has_value(); }
  [[nodiscard]] bool view_failed() const override { return !proxy.operator_api_; }
  void list_frameworks() override;
  void report(const Finding& finding) override;
  Link& add_link(const std::string& id, const LinePtr& line) { return links.emplace_back(proxy, id, line); }
  void tick();

  Proxy& proxy;
  std::shared_ptr<bool> alive = std::make_shared<bool>();
  std::optional<Leader> leader;
  ConnectionPtr listing;
  Governor governor;
  bool taking_back = false;  // the next RESCIND is for an offer that was held too long
  OutageWatch outages;       // the simulated loop never stands still
  Machines machines;
  ViewFeed feed{proxy};
  std::list<Link> links;
};

}  // namespace mpp::simulation
