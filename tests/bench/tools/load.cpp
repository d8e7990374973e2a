// usage: bench_load TEMPLATES PORT [DRIVER_PORT]
//
// Frameworks, each with one call at a time. With DRIVER_PORT they are v0 drivers that listen there. FIRST
// and END give a range of their numbers.
//
//   subscribe FIRST END          replies when all have subscribed
//   calls FIRST END COUNT MIX... each makes so many calls, from these templates in turn; replies at the end
//   depth COUNT                  from now on each has up to so many calls unanswered
//   close FIRST END              closes their connections
//   halt                         ends `calls` early, and has no reply of its own
//   await COUNT                  replies when so many offers have come in all, and no call is due
//   mode hold|decline|launch     what to do with offers: `launch` uses one an event and declines the rest
//   mode deaf                    stops reading events
//   save FOLDER                  writes out the shapes of the events

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>

#include "tests/bench/tools/messages.h"
#include "tests/bench/tools/peer.h"

namespace mpp::bench {
namespace {

using Clock = std::chrono::steady_clock;

class Load {
 public:
  Load(const char* templates, int port, int driver_port)
      : templates_(templates), port_(port), driver_port_(driver_port) {
    if (driver_port != 0)
      listen_on(driver_port, [this](int descriptor) { dialled_.emplace_back(descriptor, *this); });
  }

  void obey(std::istream& line) {
    std::string command;
    long first = 0;
    long end = 0;
    line >> command;
    if (command == "subscribe") {
      for (line >> first >> end; first < end; ++first) {
        ++pending_;
        Framework& framework = frameworks_.try_emplace(first, *this, first).first->second;
        write_request(framework.stream.output(), framework, filled("subscribe", {.framework = first}));
      }
    } else if (command == "depth") {
      line >> depth_;
    } else if (command == "close") {
      for (line >> first >> end; first < end; ++first) {
        Framework& framework = frameworks_.at(first);
        framework.stream.close();
        if (framework.line) framework.line->close();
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
      if (framework.load.driver_port_ != 0) return input.remove_prefix(input.size());  // a mere 202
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
      while (const auto response = take_message(input)) {
        if (!response->head.starts_with("HTTP/1.1 202"))
          fail("a call: " + std::string(response->head) + std::string(response->body));
        framework.load.on_answer(framework);
      }
    }
    void on_close() override {
      if (!framework.sent.empty()) fail("a call got no answer");
    }

    Framework& framework;
  };

  // Each message for a driver is a request whose body is one chunk.
  struct DialledBack final : Peer {
    DialledBack(int descriptor, Load& owner) : Peer(descriptor), load(owner) {}

    void on_input(std::string_view& input) override {
      constexpr std::string_view kStart = "POST /scheduler-";
      constexpr std::string_view kEnd = "\r\n0\r\n\r\n";
      for (std::string_view rest = input; const auto request = take_message(rest); input = rest) {
        const std::size_t line = rest.find('\n');
        if (line == std::string_view::npos) return;
        const std::size_t size = std::strtoul(rest.data(), nullptr, 16);
        if (rest.size() <= line + size + kEnd.size()) return;
        if (request->head.find(".ResourceOffersMessage ") == std::string_view::npos &&
            request->head.find(".FrameworkRegisteredMessage ") == std::string_view::npos)
          fail("a driver got " + std::string(request->head));
        load.on_event(load.frameworks_.at(serial_at(request->head, kStart.size())),
                      rest.substr(line + 1, size));
        rest.remove_prefix(line + 1 + size + kEnd.size());
      }
    }

    Load& load;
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
    std::size_t place = 0;               // in the mix
    std::deque<Clock::time_point> sent;  // of the calls that are unanswered
    bool subscribed = false;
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

  void write_request(std::string& out, const Framework& framework, std::string_view body) {
    if (driver_port_ != 0) {
      templates_["driver_head"].append(out, {.framework = framework.number});
      char size[20];
      out.append(size, std::snprintf(size, sizeof size, "%zx\r\n", body.size()));
      out.append(body).append("\r\n0\r\n\r\n");
      return;
    }
    templates_["request_head"].append(out);
    if (const std::string& id = framework.stream.id; !id.empty())
      out.append("Mesos-Stream-Id: ").append(id).append("\r\n");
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
    while (framework.sent.size() < depth_ && (!framework.due.empty() || framework.calls_left > 0)) {
      if (!framework.line) framework.line.emplace(framework);
      std::string& out = framework.line->output();
      if (framework.due.empty()) {
        --framework.calls_left;
        write_request(out, framework, call_from(framework, mix_[framework.place++ % mix_.size()]));
      } else {
        write_request(out, framework, framework.due.front());
        framework.due.pop_front();
      }
      framework.sent.push_back(Clock::now());
      ++pending_;
    }
  }

  void on_answer(Framework& framework) {
    round_trips_.push_back(std::chrono::duration<double>(Clock::now() - framework.sent.front()).count());
    framework.sent.pop_front();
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
    templates_["decline_filter"].append(ids);
    framework.due.push_back(templates_.wrap("decline", ids, {.framework = framework.number}));
    framework.offers.clear();
  }

  Templates templates_;
  int port_;
  int driver_port_;
  std::deque<DialledBack> dialled_;
  std::size_t depth_ = 1;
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
  if (argc != 3 && argc != 4) fail("usage: bench_load TEMPLATES PORT [DRIVER_PORT]");
  Load load(argv[1], std::stoi(argv[2]), argc == 4 ? std::stoi(argv[3]) : 0);
  Peer::run([&](std::istream& line) { load.obey(line); }, [&] { load.reply_if_done(); });
}
