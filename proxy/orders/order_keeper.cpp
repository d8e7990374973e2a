#include "proxy/orders/order_keeper.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <random>

#include "config/order_request.h"
#include "policy/archived_messages.h"
#include "policy/ending/ending.h"
#include "policy/text/words.h"
#include "proxy/admin/api.h"

namespace mpp {
namespace {

constexpr const char* kTrialWriteKey = "trial_write";
constexpr std::size_t kMostListings = 32;
constexpr auto kListingLife = std::chrono::minutes(10);
constexpr auto kEvictionLookInterval = std::chrono::milliseconds(500);

std::string random_tag() { return fmt::format("{:08x}", std::random_device()()); }

std::string order_key(const std::string& name) { return std::string(StateLog::kOrderKeys) + name; }

}  // namespace

OrderKeeper::OrderKeeper(net::Loop& loop, Store& store, Journal& journal, ProxyCondition& condition,
                         std::shared_ptr<const Policy> file)
    : loop_(loop),
      store_(store),
      journal_(journal),
      condition_(condition),
      file_(std::move(file)),
      timer_(loop, [this] { end_those_due(); }) {
  read_archived<Order>(store.entries(), StateLog::kOrderKeys, [&](std::string_view name, Order order) {
    orders_.emplace(name, StandingOrder(std::move(order)));
  });
  add_orders_to_policy();
}

// Undoes the changes that no operator has been told of, since the store writes what it has when it closes.
OrderKeeper::~OrderKeeper() {
  for (const auto& [name, former] : changing_) write_entry(name, former);
  orders_.clear();
  add_orders_to_policy();
}

void OrderKeeper::attach(Governor& governor, ClusterOperator& cluster) {
  governor_ = &governor;
  cluster_ = &cluster;
  spare_unlisted();
  timer_.start({});
}

void OrderKeeper::set_file(std::shared_ptr<const Policy> file) {
  file_ = std::move(file);
  apply();
}

void OrderKeeper::add_orders_to_policy() {
  std::vector<const StandingOrder*> all;
  condition_.orders = {};
  for (const auto& [name, standing] : orders_) {
    if (standing.guard || standing.reservation) all.push_back(&standing);
    ++condition_.orders[standing.order.kind()];
  }
  in_force_ = with_orders(file_, all);
  journal_.entries_changed(in_force_);
}

void OrderKeeper::apply() {
  add_orders_to_policy();
  governor_->set_policy(in_force_, loop_.now());
  cluster_->look_again();
  timer_.start({});
}

http::Response OrderKeeper::list() const {
  Orders all;
  all.set_time(epoch_seconds(loop_.now()));
  for (const auto& [name, standing] : orders_) {
    Order& row = *all.add_orders() = described(standing.order, *file_);
    if (row.kind() == kEvictOrder) row.set_tasks_left(standing.listed.size());
  }
  std::stable_sort(all.mutable_orders()->pointer_begin(), all.mutable_orders()->pointer_end(),
                   [](const Order* a, const Order* b) { return a->given() < b->given(); });
  http::Response response = report_response(all);
  if (all.orders().empty()) response.body.insert(1, "\"orders\":[],");
  return response;
}

// Names the order and finds its framework. Gives the reason why it cannot stand, or nothing.
std::string OrderKeeper::complete(Order& order) const {
  const auto is_taken = [&] { return orders_.contains(order.name()) || changing_.contains(order.name()); };
  if (is_taken()) return "an order named " + words::quote(order.name()) + " stands already";
  if (orders_.size() + changing_.size() >= kMostOrders)
    return "at most 1000 orders can stand; lift some first";
  while (order.name().empty() || is_taken()) order.set_name(order.kind() + '-' + random_tag().substr(0, 6));
  if (!order.has_selector()) return "";

  const Selector selector = std::get<Selector>(parse_selector(order.selector()));
  if (selector.key != Selector::Key::kFramework) return "";
  const auto found = find_framework(*governor_, selector.value);
  if (const auto* misfit = std::get_if<Misfit>(&found)) return misfit->text;
  order.set_framework_id(std::get<std::string>(found));
  return "";
}

OrderAnswer OrderKeeper::answer_of(const Order& order, const std::string& selects) const {
  OrderAnswer answer;
  *answer.mutable_order() = described(order, *file_);
  if (!selects.empty()) answer.set_selects(selects);
  return answer;
}

http::Response OrderKeeper::preview_eviction(const StandingOrder& order) {
  if (!governor_->view().known()) {
    return http::text_response(
        503, "tasks cannot be listed, as the master's operator API is not answering; hold works without\n");
  }
  OrderAnswer answer;
  auto tasks = list_tasks(*governor_, order, answer);
  if (const auto* misfit = std::get_if<Misfit>(&tasks)) return no_match(409, misfit->text);
  if (answer.tasks().empty() && !order.guard)
    return no_match(409, "this selects " + answer.selects() + ", so there is no task to end");
  if (listings_.size() == kMostListings) listings_.pop_front();
  answer.set_listing(random_tag() + random_tag());
  listings_.push_back({answer.listing(), order.order.author(), order.order.selector(), answer.selects(),
                       loop_.now(), std::get<0>(std::move(tasks))});
  Order shown = order.order;
  shown.set_tasks(answer.tasks_size());
  *answer.mutable_order() = described(shown, *file_);
  return report_response(answer);
}

void OrderKeeper::give(const http::Request& post, const std::string& author, const Reply& reply) {
  // A form cannot send this type, and a script on another site must ask first.
  const std::string_view type = post.headers.get("Content-Type");
  if (!http::equal_ignoring_case(words::trim(type.substr(0, type.find(';'))), "application/json"))
    return reply(http::text_response(415, "an order is sent as application/json\n"));
  OrderRequest request;
  if (const auto error = wire::decode(post.body, wire::Encoding::kJson, request))
    return reply(http::text_response(400, "the order cannot be read: " + *error + '\n'));
  auto read = config::read_order(request, *file_, loop_.now());
  if (const auto* error = std::get_if<std::string>(&read))
    return reply(http::text_response(400, *error + '\n'));
  Order& order = std::get<Order>(read);
  order.set_author(author);
  if (const std::string refusal = complete(order); !refusal.empty()) return reply(no_match(409, refusal));

  StandingOrder standing(std::move(order));
  ShownTasks shown;
  if (standing.order.kind() != kEvictOrder) {
    shown.selects = selection_text(*governor_, standing);
    if (request.preview()) return reply(report_response(answer_of(standing.order, shown.selects)));
  } else if (request.preview()) {
    return reply(preview_eviction(standing));
  } else {
    const auto listing = std::ranges::find(listings_, request.listing(), &ShownTasks::id);
    if (listing == listings_.end() || listing->author != author || listing->selector != request.selector() ||
        loop_.now() - listing->time > kListingLife) {
      return reply(
          no_match(409, "evict needs the 'listing' from a preview of the last ten minutes; list them again"));
    }
    shown = std::move(*listing);
    listings_.erase(listing);
    standing.order.set_tasks(shown.tasks.size());
  }
  governor_->ending().store_starts(drop_ended(shown.tasks, governor_->view().tasks()));
  const auto record = std::make_shared<Order>(std::move(standing.order));
  *record->mutable_listed() = std::move(shown.tasks);
  store_then(record->name(), record->SerializeAsString(), reply,
             [this, record, selects = shown.selects, reply] {
               begin(StandingOrder(std::move(*record)), selects, reply);
             });
}

void OrderKeeper::begin(StandingOrder order, const std::string& selects, const Reply& reply) {
  const OrderAnswer answer = answer_of(order.order, selects);
  journal_.order_given(answer);
  governor_->ending().evict(order.note, drop_ended(order.listed, governor_->view().tasks()), loop_.now());
  orders_.emplace(answer.order().name(), std::move(order));
  apply();
  reply(report_response(answer, 201));
}

// Spares the tasks of evictions that no longer stand. `OwnKills` stores its own record of each, so a crash
// can leave one behind.
void OrderKeeper::spare_unlisted() {
  governor_->ending().keep_evictions([this](const std::string& name) { return orders_.contains(name); });
}

// Ends the order's listed tasks that nothing is ending. There are such tasks after a crash, after another
// order that listed them was lifted, and when a lost task has come back.
void OrderKeeper::end_listed_tasks(StandingOrder& order) {
  if (order.listed.empty() || !governor_->view().complete()) return;
  std::vector<TaskKey> unmarked = drop_ended(order.listed, governor_->view().tasks());
  std::erase_if(unmarked,
                [this](const TaskKey& task) { return governor_->ending().kills().is_ending(task); });
  governor_->ending().evict(order.note, unmarked, loop_.now());
}

void OrderKeeper::lift(const http::Request& request, const std::string& author, const Reply& reply) {
  const std::string name = http::percent_decode(request.path.substr(kOrdersPath.size() + 1));
  if (!orders_.contains(name))
    return reply(no_match(404, "no order named " + words::quote(name) + " stands"));
  if (changing_.contains(name))
    return reply(no_match(409, "order " + words::quote(name) + " is being lifted"));
  store_then(name, std::nullopt, reply, [this, name, author, reply] {
    const OrderAnswer answer = answer_of(orders_.at(name).order, "");
    end(name, "lifted", author);
    if (answer.order().kind() == kEvictOrder) spare_unlisted();
    apply();
    reply(report_response(answer));
  });
}

// A write that fails may still arrive, as when ZooKeeper is only frozen. So a write that does not matter goes
// first, and the change follows only if that one works.
void OrderKeeper::store_then(const std::string& name, std::optional<std::string> value, const Reply& reply,
                             net::Task then) {
  const std::string* former = find_in(store_.entries(), order_key(name));
  changing_.emplace(name, former != nullptr ? std::optional(*former) : std::nullopt);
  const auto fail = [this, name, reply] {
    write_entry(name, changing_.extract(name).mapped());
    timer_.start({});
    reply(http::text_response(
        503, "the proxy cannot write its state, so nothing has changed; its log tells why\n"));
  };
  const auto on_stored = [this, name, fail, next = std::move(then)](bool durable) {
    if (!durable) return fail();
    changing_.erase(name);
    next();
  };
  store_.put(kTrialWriteKey, random_tag());
  store_.flush([this, name, stored = std::move(value), fail, on_stored](bool durable) {
    if (!durable) return fail();
    write_entry(name, stored);
    store_.flush(on_stored);
  });
}

void OrderKeeper::write_entry(const std::string& name, const std::optional<std::string>& value) {
  value ? store_.put(order_key(name), *value) : store_.erase(order_key(name));
}

void OrderKeeper::end(const std::string& name, const char* result, const std::string& author) {
  const auto ended = orders_.extract(name);
  store_.erase(order_key(name));
  journal_.order_ended(described(ended.mapped().order, *file_), result, author);
}

// An evict stands until its hold is over and its tasks have ended.
void OrderKeeper::end_those_due() {
  const Time now = loop_.now();
  Time next = Time::max();
  std::vector<std::pair<std::string, const char*>> due;
  for (auto& [name, standing] : orders_) {
    end_listed_tasks(standing);
    const Time until(from_seconds(standing.order.until()));
    if (now < until) next = std::min(next, until);
    if (changing_.contains(name) || !standing.listed.empty()) {
      next = std::min(next, now + kEvictionLookInterval);
    } else if (now >= until) {
      due.emplace_back(name, standing.order.has_until() ? "expired" : "done");
    }
  }
  for (const auto& [name, result] : due) end(name, result, "");
  if (!due.empty()) return apply();
  if (next != Time::max()) timer_.start(next - now);
}

}  // namespace mpp
