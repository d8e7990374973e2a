#include "config/order_request.h"

#include <algorithm>
#include <cctype>
#include <deque>

#include "config/sections.h"
#include "config/times.h"
#include "config/units.h"
#include "policy/orders/entries.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

constexpr std::chrono::days kLongestOrder{3660};

// Reads a request's parts, and keeps the first thing that is wrong.
class OrderReader {
 public:
  OrderReader(const OrderRequest& request, const Policy& policy, Time now)
      : request_(request), zone_(policy.zone), now_(now) {}

  std::variant<Order, std::string> read() {
    const std::string& kind = request_.kind();
    if (kind != kHoldOrder && kind != kEvictOrder && kind != kReserveOrder)
      return "an order's 'kind' must be hold, evict or reserve";
    if (auto error = order_text_error(request_)) return *error;
    if (!request_.unknown_fields().empty()) return "the request has a key that no order takes";
    order_.set_kind(kind);
    order_.set_name(request_.name());
    order_.set_reason(std::string(words::trim(request_.reason())));
    order_.set_given(epoch_seconds(now_));
    read_times();
    kind == kReserveOrder ? read_reservation() : read_selector();
    if (!error_.empty()) return error_;
    return order_;
  }

 private:
  void require(bool holds, const std::string& error) {
    if (!holds && error_.empty()) error_ = error;
  }

  template <typename T>
  T take(const std::string& key, std::variant<T, std::string> parsed) {
    if (auto* value = std::get_if<T>(&parsed)) return std::move(*value);
    require(false, key + std::get<std::string>(parsed));
    return {};
  }

  Duration take_duration(const std::string& key, const std::string& text) {
    const auto duration = take(key, parse_duration(text));
    require(duration <= kLongestOrder, key + "the most is ten years");
    return std::min<std::chrono::milliseconds>(duration, kLongestOrder);
  }

  void read_times() {
    require(!request_.has_duration() || !request_.has_until(), "give either --for or --until, not both");
    Time start = now_;
    if (request_.has_from()) {
      start = std::max(now_, take("--from: ", parse_moment(request_.from(), zone_, DayEdge::kStart)));
      require(start - now_ <= kLongestOrder, "--from: an order begins within ten years");
      if (!error_.empty()) return;
      order_.set_from(epoch_seconds(start));
    }
    if (request_.has_evict_after())
      order_.set_evict_after(to_seconds(take_duration("--evict-after: ", request_.evict_after())));
    if (!request_.has_duration() && !request_.has_until())
      return require(order_.kind() == kEvictOrder, order_.kind() + " needs --for or --until");
    const Time end = request_.has_until()
                         ? take("--until: ", parse_moment(request_.until(), zone_, DayEdge::kEnd))
                         : start + take_duration("--for: ", request_.duration());
    require(end > start, "the order would end before it has begun");
    require(end <= start + kLongestOrder, "--until: an order lasts ten years at most");
    order_.set_until(epoch_seconds(end));
  }

  void read_selector() {
    require(!request_.has_role() && !request_.has_each() && !request_.has_count() &&
                request_.constraints().empty() && !request_.has_from() && !request_.has_evict_after(),
            "only reserve takes a role, 'each', a count, constraints, 'from' or 'evict_after'");
    order_.set_selector(request_.selector());
    if (take("", parse_selector(request_.selector())).key != Selector::Key::kTask) return;
    require(order_.kind() == kEvictOrder && !order_.has_until(),
            "a task can be evicted, but not held; hold its framework or its agent");
  }

  // Builds the entry as a policy file would have it, so that the same checks apply.
  void read_reservation() {
    constexpr int kMostConstraints = 20;
    require(!request_.has_selector(), "reserve takes constraints, and no selector");
    require(request_.has_role() && request_.has_each(), "reserve needs --role and --each");
    require(!request_.has_count() || request_.count() > 0, "--count must be at least 1");
    require(request_.constraints_size() <= kMostConstraints, "an order takes at most 20 constraints");
    Node& entry = node(Node::Kind::kMap);
    add(entry, "name", text_node("order"));
    add(entry, "role", text_node(request_.role()));
    add(entry, "each", each_node());
    if (request_.has_count()) add(entry, "count", text_node(std::to_string(request_.count())));
    Node& constraints = node(Node::Kind::kList);
    for (const std::string& text : request_.constraints()) {
      require(words::printable(text) == text, "a constraint must be one line of text");
      constraints.items.push_back(&text_node(text));
    }
    add(entry, "constraints", constraints);
    if (!error_.empty()) return;

    Reader reader("", "");
    const auto read = reader.finish(read_reservations(reader, entry, zone_));
    if (!read) return require(false, read.problems.front().message);
    const ReservationRule& rule = read->front();
    order_.set_role(rule.role);
    order_.set_count(rule.count);
    for (const auto& [name, amount] : rule.each) (*order_.mutable_each())[name] = from_milli(amount);
    for (const Constraint& constraint : rule.constraints) order_.add_constraints(constraint.text);
  }

  Node& each_node() {
    if (request_.each() == "agent") return text_node("agent");
    Node& amounts = node(Node::Kind::kMap);
    for (const std::string_view part : words::split(request_.each(), ';')) {
      if (words::trim(part).empty()) continue;
      const std::vector<std::string_view> sides = words::split(part, ':');
      const std::string_view name = words::trim(sides.front());
      require(sides.size() == 2, "--each takes the word 'agent', or amounts as in 'cpus:4;mem:16384'");
      require(amounts.find(name) == nullptr, "--each names " + words::quote(name) + " twice");
      add(amounts, name, text_node(words::trim(sides.back())));
    }
    return amounts;
  }

  Node& node(Node::Kind kind) { return nodes_.emplace_back(Node{.kind = kind}); }

  Node& text_node(std::string_view text) {
    Node& made = node(Node::Kind::kText);
    made.text = text;
    return made;
  }

  void add(Node& map, std::string_view key, Node& value) {
    const Node& name = text_node(key);
    value.name = name.text;
    map.entries.push_back({&name, &value});
  }

  const OrderRequest& request_;
  const absl::TimeZone zone_;
  const Time now_;
  std::deque<Node> nodes_;
  Order order_;
  std::string error_;
};

}  // namespace

std::optional<std::string> order_text_error(const OrderRequest& request) {
  const std::string& name = request.name();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.'; };
  if (request.has_name() &&
      (name.empty() || name.size() > kLongestOrderName ||
       !std::isalnum(static_cast<unsigned char>(name.front())) || !std::ranges::all_of(name, is_plain))) {
    return "an order's name has up to 64 letters, digits, '-', '_' and '.', and starts with a letter or "
           "digit";
  }
  const std::string_view reason = words::trim(request.reason());
  if (reason.empty()) return "an order needs a reason";
  if (reason.size() > kLongestOrderReason) return "an order's reason may have at most 500 bytes";
  if (words::printable(reason) != reason) return "an order's reason must be one line of text";
  return std::nullopt;
}

std::variant<Order, std::string> read_order(const OrderRequest& request, const Policy& policy, Time now) {
  return OrderReader(request, policy, now).read();
}

}  // namespace mpp::config
