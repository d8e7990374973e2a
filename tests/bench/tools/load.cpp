// usage: bench_load TEMPLATES PORT
//
// Frameworks, each with one call at a time. FIRST and END give a range of their numbers.
//
//   subscribe FIRST END          replies when all have subscribed
//   calls FIRST END COUNT MIX... each makes so many calls, from these templates in turn; replies at the end
//   halt                         ends `calls` early, and has no reply of its own
//   await COUNT                  replies when so many offers have come in all, and no call is due
//   mode hold|decline|launch     what to do with offers: `launch` uses one an event and declines the rest
//   mode deaf                    stops reading events
//   save FOLDER                  writes out the shapes of the events

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>

#include "tests/bench/tools/messages.h"
#include "tests/bench/tools/peer.h"

namespace mpp::bench {
namespace {

using Clock = std::chrono::steady_clock;

class Load {
 public:
  Load(const char* templates, int port) : templates_(templates), port_(port) {}

  void obey(std::istream& line) {
    std::string command;
    long first = 0;
    long end = 0;
    line >> command;
    if (command == "subscribe") {
      for (line >> first >> end; first < end; ++first) {
        ++pending_;
        Stream& stream = frameworks_.try_emplace(first, *this, first).first->second.stream;
        write_request(stream.output(), "", filled("subscribe", {.framework = first}));
      }
    } else if (command == "calls") {
      start_calls(line);
    } else if (command == "halt") {
      for (auto& [number, framework] : frameworks_) framework.calls_left = 0;
      return;
    } else if (command == "await") {
      line >> awaited_offers_;
    } else if (command == "mode") {
      line >> mode_;
      for (auto& [number, framework] : frameworks_) framework.stream.set_reading(mode_ != "deaf");
    } else if (command == "save") {
      line >> command;
      shapes_.save(command);
    } else {
      fail("unknown command " + command);
    }
    reply_due_ = true;
  }

  void reply_if_done() {
    if (!reply_due_ || pending_ > 0 || offers_ < awaited_offers_) return;
    reply_due_ = false;
    const std::chrono::duration<double> took = Clock::now() - started_;
    std::sort(round_trips_.begin(), round_trips_.end());
    const auto quantile = [&](std::size_t percent) {
      return round_trips_.empty() ? 0 : round_trips_[(round_trips_.size() - 1) * percent / 100];
    };
    reply({{"offers", offers_},
           {"calls", round_trips_.size()},
           {"seconds", took.count()},
           {"median", quantile(50)},
           {"p99", quantile(99)},
           {"worst", quantile(100)}});
    round_trips_.clear();
  }

 private:
  struct Framework;

  struct Stream final : Peer {
    explicit Stream(Framework& owner) : Peer(dial(owner.load.port_)), framework(owner) {}

    void on_input(std::string_view& input) override {
      if (id.empty()) {
        const auto response = take_message(input);
        if (!response) return;
        id = response->header("mesos-stream-id:");
        if (id.empty()) fail("SUBSCRIBE: " + std::string(response->head) + std::string(response->body));
      }
      while (take_chunk(input)) {
      }
      std::string_view rest = records;
      for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
        const std::size_t size = std::strtoul(rest.data(), nullptr, 10);
        if (rest.size() - end <= size) break;
        framework.load.on_event(framework, rest.substr(end + 1, size));
        rest.remove_prefix(end + 1 + size);
      }
      records.erase(0, records.size() - rest.size());
    }

    bool take_chunk(std::string_view& input) {
      const std::size_t end = input.find('\n');
      if (end == std::string_view::npos) return false;
      const std::size_t size = std::strtoul(input.data(), nullptr, 16);
      if (input.size() < end + size + 3) return false;
      records += input.substr(end + 1, size);
      input.remove_prefix(end + size + 3);
      return true;
    }

    Framework& framework;
    std::string id;
    std::string records;
  };

  struct Line final : Peer {
    explicit Line(Framework& owner) : Peer(dial(owner.load.port_)), framework(owner) {}

    void on_input(std::string_view& input) override {
      const auto response = take_message(input);
      if (!response) return;
      if (!response->head.starts_with("HTTP/1.1 202")) {
        fail("a call: " + std::string(response->head) + std::string(response->body));
      }
      framework.load.on_answer(framework);
    }
    void on_close() override {
      if (framework.busy) fail("a call got no answer");
    }

    Framework& framework;
  };

  struct Framework {
    Framework(Load& owner, long serial) : load(owner), number(serial), stream(*this) {}

    Load& load;
    long number;
    Stream stream;
    std::optional<Line> line;
    std::deque<Serials> offers;
    std::deque<std::string> due;  // calls in answer to events
    long calls_left = 0;
    std::size_t place = 0;  // in the mix
    Clock::time_point sent;
    bool subscribed = false;
    bool busy = false;
  };

  void start_calls(std::istream& line) {
    long first = 0;
    long end = 0;
    long count = 0;
    line >> first >> end >> count;
    for (mix_.clear(); !line.eof();) line >> mix_.emplace_back();
    started_ = Clock::now();
    for (; first < end; ++first) {
      Framework& framework = frameworks_.at(first);
      framework.calls_left = count;
      framework.place = static_cast<std::size_t>(first);  // so that they are not in step
      next_call(framework);
    }
  }

  const std::string& filled(std::string_view name, const Serials& serials) {
    body_.clear();
    templates_[name].append(body_, serials);
    return body_;
  }

  void write_request(std::string& out, std::string_view stream_id, std::string_view body) {
    templates_["request_head"].append(out);
    if (!stream_id.empty()) out.append("Mesos-Stream-Id: ").append(stream_id).append("\r\n");
    out.append("Content-Length: ").append(std::to_string(body.size())).append("\r\n\r\n").append(body);
  }

  const std::string& call_from(Framework& framework, std::string_view name) {
    Serials serials{.framework = framework.number};
    if (name == "accept" || name == "decline") {
      if (framework.offers.empty()) fail("out of offers");
      serials = framework.offers.front();
      framework.offers.pop_front();
    }
    serials.task = ++tasks_;
    return filled(name, serials);
  }

  void next_call(Framework& framework) {
    if (framework.busy || (framework.due.empty() && framework.calls_left == 0)) return;
    if (!framework.line) framework.line.emplace(framework);
    std::string& out = framework.line->output();
    if (framework.due.empty()) {
      --framework.calls_left;
      write_request(out, framework.stream.id, call_from(framework, mix_[framework.place++ % mix_.size()]));
    } else {
      write_request(out, framework.stream.id, framework.due.front());
      framework.due.pop_front();
    }
    framework.busy = true;
    framework.sent = Clock::now();
    ++pending_;
  }

  void on_answer(Framework& framework) {
    round_trips_.push_back(std::chrono::duration<double>(Clock::now() - framework.sent).count());
    framework.busy = false;
    --pending_;
    next_call(framework);
  }

  void on_event(Framework& framework, std::string_view event) {
    const Shape& shape = shapes_.note(event);
    if (!std::exchange(framework.subscribed, true)) --pending_;
    offers_ += std::ssize(shape.offers);
    for (std::size_t index = 0; index < shape.offers.size(); ++index) {
      // An offer names its agent several times.
      const std::size_t agent = shape.agents[index * shape.agents.size() / shape.offers.size()];
      framework.offers.push_back(
          {framework.number, serial_at(event, shape.offers[index]), serial_at(event, agent)});
    }
    if (!shape.tasks.empty()) {
      framework.due.push_back(filled(
          "acknowledge",
          {framework.number, 0, serial_at(event, shape.agents.at(0)), serial_at(event, shape.tasks[0])}));
    }
    if (mode_ == "launch" && !framework.offers.empty())
      framework.due.push_back(call_from(framework, "accept"));
    if (mode_ != "hold" && !framework.offers.empty()) decline_all(framework);
    next_call(framework);
  }

  void decline_all(Framework& framework) {
    std::string ids;
    const Template& id = templates_["declined_id"];
    for (const Serials& offer : framework.offers) id.append(ids, offer);
    framework.due.push_back(templates_.wrap("decline", ids, {.framework = framework.number}));
    framework.offers.clear();
  }

  Templates templates_;
  int port_;
  Shapes shapes_;
  std::map<long, Framework> frameworks_;
  std::string mode_ = "hold";
  std::vector<std::string> mix_;
  std::string body_;
  std::vector<double> round_trips_;
  Clock::time_point started_;
  long pending_ = 0;  // subscriptions and calls
  long offers_ = 0;
  long awaited_offers_ = 0;
  long tasks_ = 0;
  bool reply_due_ = false;
};

}  // namespace
}  // namespace mpp::bench

int main(int argc, char** argv) {
  using namespace mpp::bench;
  if (argc != 3) fail("usage: bench_load TEMPLATES PORT");
  Load load(argv[1], std::stoi(argv[2]));
  Peer::run([&](std::istream& line) { load.obey(line); }, [&] { load.reply_if_done(); });
}
