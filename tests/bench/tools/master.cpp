// usage: bench_master TEMPLATES PORT AGENTS
//
// A master that takes every call and offers what it is told to. FIRST and END give a range of frameworks.
//
//   offer FIRST END EVENTS SIZE  sends each so many events of so many offers
//   cycle FIRST END EVENTS SIZE  the same, each once the last has been answered; replies at the end
//   prepare FIRST SIZE           makes one event, and `release` sends it
//   tasks                        from now on launched tasks run and finish, and say so
//   churn COUNT                  tells the operator of so many tasks that start and finish
//   join COUNT                   adds agents
//   drop FIRST END               closes their streams
//   trim                         closes call connections that have been idle since the last `trim`
//   save FOLDER                  writes out the shapes of the calls
//   stats

#include <chrono>
#include <cstdio>
#include <deque>
#include <map>

#include "tests/bench/tools/messages.h"
#include "tests/bench/tools/peer.h"

namespace mpp::bench {
namespace {

constexpr int kOneUnfitIn = 8;
constexpr auto kHeartbeatInterval = std::chrono::seconds(15);

// Puts the tag and length of a protobuf field round `bytes`.
std::string delimited(int field, std::string_view bytes) {
  return static_cast<char>(field << 3 | 2) + sized(bytes);
}

// The start of an event or an operator's response.
std::string of_type(char type) { return {'\x08', type}; }

void append_chunk(std::string& out, std::string_view record) {
  const std::string length = std::to_string(record.size()) + '\n';
  char size[20];
  out.append(size, std::snprintf(size, sizeof size, "%zx\r\n", length.size() + record.size()));
  out.append(length).append(record).append("\r\n");
}

class Master {
 public:
  Master(const char* templates, long agents) : templates_(templates) { add_agents(agents); }

  void accept(int descriptor) { clients_.emplace_back(descriptor, *this); }

  void obey(std::istream& line) {
    std::string command;
    long first = 0;
    long end = 0;
    long count = 0;
    line >> command;
    if (command == "offer" || command == "cycle") {
      line >> first >> end >> count >> event_size_;
      for (long number = first; number < end; ++number) {
        frameworks_.at(number).events_due = count;
        do offer(number);
        while (command == "offer" && frameworks_[number].events_due > 0);
      }
      if (command == "cycle") return void(cycling_ = end - first);
    } else if (command == "prepare") {
      line >> first >> event_size_;
      append_chunk(prepared_, next_offers(prepared_for_ = first));
    } else if (command == "release") {
      std::string& out = frameworks_.at(prepared_for_).stream->output();
      out = out.empty() ? std::exchange(prepared_, {}) : out + std::exchange(prepared_, {});
    } else if (command == "tasks") {
      tasks_run_ = true;
    } else if (command == "churn") {
      for (line >> count; count > 0; --count)
        tell_operator_of_task({.agent = count % agents_, .task = count});
    } else if (command == "join") {
      line >> count;
      add_agents(count);
    } else if (command == "drop") {
      for (line >> first >> end; first < end; ++first) frameworks_.extract(first).mapped().stream->close();
    } else if (command == "trim") {
      for (Client& client : clients_) {
        if (!std::exchange(client.used, false) && !client.streams && client.unsent() == 0) client.close();
      }
    } else if (command == "save") {
      line >> command;
      shapes_.save(command);
    } else if (command != "stats") {
      fail("unknown command " + command);
    }
    report();
  }

  void beat() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_beat_) return;
    next_beat_ = now + kHeartbeatInterval;
    for (auto& [number, framework] : frameworks_) send(*framework.stream, "heartbeat");
    if (operator_) send(*operator_, "operator_heartbeat");
  }

 private:
  struct Client final : Peer {
    Client(int descriptor, Master& owner) : Peer(descriptor), master(owner) {}
    void on_input(std::string_view& input) override {
      used = true;
      while (const auto request = take_message(input)) master.serve(*this, *request);
    }
    Master& master;
    bool used = true;
    bool streams = false;
  };

  struct Framework {
    Client* stream = nullptr;
    long outstanding = 0;
    long events_due = 0;
  };

  void report() const {
    double unsent = 0;
    for (const auto& [number, framework] : frameworks_)
      unsent += static_cast<double>(framework.stream->unsent());
    reply({{"offered", offered_}, {"returned", returned_}, {"polls", polls_}, {"unsent", unsent}});
  }

  void serve(Client& client, const HttpMessage& request) {
    if (const auto stream_id = request.header("mesos-stream-id:"); !stream_id.empty()) {
      client.output() +=
          "HTTP/1.1 202 Accepted\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nContent-Length: 0\r\n\r\n";
      on_call(request.body);
    } else if (request.head.starts_with("POST /api/v1 ")) {
      on_operator_call(client, request.body);
    } else if (request.head.starts_with("POST")) {
      const long number = serial_at(request.body, shapes_.note(request.body).frameworks.at(0));
      templates_["stream_head"].append(client.output(), {.framework = number});
      frameworks_[number] = {&client};
      client.streams = true;
      send(client, "subscribed", {.framework = number});
    } else if (request.head.starts_with("GET /version")) {
      respond(client, "application/json", R"({"version":"1.11.0"})");
    } else {
      client.output() += "HTTP/1.1 405 Method Not Allowed\r\nContent-Length: 0\r\n\r\n";
    }
  }

  static void respond(Client& client, const std::string& type, std::string_view body) {
    client.output() +=
        "HTTP/1.1 200 OK\r\nContent-Type: " + type + "\r\nContent-Length: " + std::to_string(body.size());
    client.output().append("\r\n\r\n").append(body);
  }

  void on_call(std::string_view call) {
    const Shape& shape = shapes_.note(call);
    if (shape.offers.empty()) return;
    const long number = serial_at(call, shape.frameworks.at(0));
    Framework& framework = frameworks_.at(number);
    returned_ += std::ssize(shape.offers);
    framework.outstanding -= std::ssize(shape.offers);
    if (tasks_run_ && !shape.tasks.empty()) {
      const Serials task{number, 0, serial_at(call, shape.agents.at(0)), serial_at(call, shape.tasks[0])};
      for (const char* update : {"starting", "running", "finished"}) send(*framework.stream, update, task);
      tell_operator_of_task(task);
    }
    if (cycling_ == 0 || framework.outstanding > 0) return;
    if (framework.events_due > 0) return offer(number);
    if (--cycling_ == 0) report();
  }

  void on_operator_call(Client& client, std::string_view call) {
    // The numbers are those of the operator API's Call, Event and Response. Field 19 has a tag of two bytes.
    if (call == of_type(18)) {
      operator_ = &client;
      client.streams = true;
      client.output() +=
          "HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\nTransfer-Encoding: chunked\r\n\r\n";
      append_chunk(client.output(), of_type(1) + delimited(2, delimited(1, delimited(4, agent_list_))));
    } else if (call == of_type(10)) {
      ++polls_;
      respond(client, "application/x-protobuf", of_type(9) + delimited(10, agent_list_));
    } else if (call == of_type(11)) {
      respond(client, "application/x-protobuf", of_type(10) + delimited(11, ""));
    } else if (call == of_type(28)) {
      respond(client, "application/x-protobuf", of_type(18) + "\x9a\x01" + sized(delimited(1, "")));
    } else if (call == of_type(2)) {
      respond(client, "application/x-protobuf", of_type(2) + delimited(3, ""));
    } else {
      fail("an operator call other than SUBSCRIBE, GET_AGENTS, GET_FRAMEWORKS, GET_QUOTA and GET_FLAGS");
    }
  }

  void add_agents(long count) {
    for (; count > 0; --count, ++agents_) {
      record_.clear();
      templates_[is_fit(agents_) ? "agent" : "unfit_agent"].append(record_, {.agent = agents_});
      const std::string entry = delimited(1, record_);
      agent_list_ += entry;
      if (operator_) append_chunk(operator_->output(), of_type(4) + delimited(5, entry));
    }
  }

  void tell_operator_of_task(const Serials& task) {
    if (!operator_) return;
    for (const char* event : {"task_added", "task_running", "task_finished"}) send(*operator_, event, task);
  }

  void send(Client& client, std::string_view name, const Serials& serials = {}) {
    if (client.closed()) return;
    record_.clear();
    templates_[name].append(record_, serials);
    append_chunk(client.output(), record_);
  }

  static bool is_fit(long agent) { return agent % kOneUnfitIn != kOneUnfitIn - 1; }

  std::string next_offers(long number) {
    const Template& fit = templates_["offer"];
    const Template& unfit = templates_["unfit_offer"];
    std::string offers;
    offers.reserve(fit.size() * event_size_);
    for (const long end = offered_ + event_size_; offered_ < end; ++offered_) {
      // Agents come in no order, as from a real allocator. The stride keeps every eighth one unfit.
      const long agent = offered_ * (1 + 997 * kOneUnfitIn) % agents_;
      (is_fit(agent) ? fit : unfit).append(offers, {number, offered_, agent});
    }
    frameworks_.at(number).outstanding += event_size_;
    return templates_.wrap("offers", offers);
  }

  void offer(long number) {
    Framework& framework = frameworks_.at(number);
    --framework.events_due;
    append_chunk(framework.stream->output(), next_offers(number));
  }

  Templates templates_;
  Shapes shapes_;
  std::deque<Client> clients_;
  std::map<long, Framework> frameworks_;
  Client* operator_ = nullptr;
  std::string agent_list_;
  std::string record_;
  std::string prepared_;
  long prepared_for_ = 0;
  long agents_ = 0;
  long event_size_ = 0;
  long cycling_ = 0;  // frameworks that have yet to finish a `cycle`
  long offered_ = 0;
  long returned_ = 0;
  long polls_ = 0;
  bool tasks_run_ = false;
  std::chrono::steady_clock::time_point next_beat_;
};

}  // namespace
}  // namespace mpp::bench

int main(int argc, char** argv) {
  using namespace mpp::bench;
  if (argc != 4) fail("usage: bench_master TEMPLATES PORT AGENTS");
  Master master(argv[1], std::stol(argv[3]));
  listen_on(std::stoi(argv[2]), [&](int descriptor) { master.accept(descriptor); });
  Peer::run([&](std::istream& line) { master.obey(line); }, [&] { master.beat(); });
}
