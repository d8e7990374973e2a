#include "proxy/accounts/account_keeper.h"

#include <algorithm>
#include <utility>

#include "policy/explain/usage_report.h"
#include "policy/text/words.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

constexpr std::string_view kAccountKeys = "account/";
constexpr const char* kAccountedUntilKey = "accounted_until";
constexpr auto kMeterTick = std::chrono::milliseconds(100);
// Between two stored readings: when tasks have ended, and when nothing has.
constexpr Duration kShortestAccountRest = std::chrono::milliseconds(500);
constexpr Duration kLongestAccountRest = std::chrono::seconds(60);
constexpr auto kRestPerStoredByte = std::chrono::microseconds(250);
constexpr auto kRestPerTask = std::chrono::microseconds(500);

Time stored_reading_time(const Store& store, Time now) {
  const std::string* stored = find_in(store.entries(), kAccountedUntilKey);
  const auto seconds = stored != nullptr ? words::number(*stored) : std::nullopt;
  return seconds ? Time(from_seconds(*seconds)) : now;
}

std::variant<AccountBook::Query, std::string> read_accounts_query(std::string_view text, const Policy& policy,
                                                                  DayNumber today) {
  AccountBook::Query query{.by = http::query_parameter(text, "by").value_or("rule"), .until = today};
  const auto by = Grouping::parse(query.by);
  if (!by) return "'by' must be " + std::string(kGroupings);
  if (by->kind == Grouping::Kind::kLabel && std::ranges::count(policy.accounting_labels, by->label) == 0)
    return "no accounts are kept by the label " + words::quote(by->label) +
           "; add it to 'accounting.labels' in the policy";
  if (const auto given = http::query_parameter(text, "days")) {
    const double days = words::number(*given).value_or(0);
    if (days < 1 || days > AccountBook::kDaysKept) return "'days' must be between 1 and 62";
    query.since = today + 1 - static_cast<int>(days);
    query.daily = true;
    return query;
  }
  const auto since = parse_date(http::query_parameter(text, "since").value_or(""));
  const auto until = parse_date(http::query_parameter(text, "until").value_or(date_text(today)));
  if (!since || !until) return "'since' and 'until' must be dates such as 2027-01-31";
  if (*until < *since && http::query_parameter(text, "until")) return "'until' is before 'since'";
  query.since = *since;
  query.until = std::max(*since, *until);
  return query;
}

Job in_steps(Job& job) {
  while (job.step()) co_yield Job::kPause;
}

}  // namespace

AccountKeeper::AccountKeeper(net::Loop& loop, Governor& governor, ViewFeed& feed, Store& store)
    : loop_(loop),
      governor_(governor),
      feed_(feed),
      store_(store),
      on_task_end_(governor.ledgers().on_task_end),
      read_until_(stored_reading_time(store, loop.now())),
      meter_(governor, read_until_, loop.now()),
      book_(store.under(kAccountKeys)),
      last_stored_(loop.now()),
      timer_(loop, [this] { tick(); }),
      reader_(loop),
      worker_(std::in_place, loop) {
  store_changes(read_until_);
  governor.ledgers().on_task_end = [this](const EndedTask& ended) {
    meter_.task_ended(ended);
    on_task_end_(ended);
  };
  governor.ledgers().executors.on_count = std::bind_front(&Meter::executor_counted, &meter_);
  governor.ledgers().executors.count_all_in();
  feed.listener = {
      .before_event = [this](const auto& event) { meter_.event_heard(event, loop_.now()); },
      .after_snapshot = [this](const auto& snapshot,
                               bool was_known) { meter_.snapshot_taken(snapshot, was_known, loop_.now()); },
      // A new master will not know the tasks that have ended, so from now on a crash would lose their use.
      .before_loss =
          [this] {
            last_stored_ = {};
            tick();
          }};
  timer_.start(kMeterTick);
}

AccountKeeper::~AccountKeeper() {
  feed_.listener = {};
  governor_.ledgers().executors.on_count = nullptr;
  governor_.ledgers().on_task_end = on_task_end_;
  worker_.reset();
  const auto enter = [this](Job reading) {
    reading.finish();
    if (!reading_) return;
    book_.add(*reading_);
    read_until_ = std::exchange(reading_, std::nullopt)->until;
  };
  enter(std::move(job_));
  enter(meter_.read(loop_.now(), reading_));
  for (auto& [name, record] : book_.take_changes(day_of(read_until_, governor_.policy()->zone)))
    changes_[name] = std::move(record);
  store_changes(read_until_);
}

void AccountKeeper::tick() {
  timer_.start(kMeterTick);
  const Time now = loop_.now();
  meter_.advance(now);
  const Duration rested = now - last_stored_;
  const bool has_news = meter_.has_news() || unstored_;
  if (!storing_ && !reader_.busy() &&
      (rested > kLongestAccountRest || (rested > rest_ && has_news && !meter_.is_catching_up()))) {
    last_stored_ = now;
    store_next_ = true;
    start_reading();
  }
}

void AccountKeeper::report(std::string_view query, Reply reply) {
  const Policy& policy = *governor_.policy();
  auto read = read_accounts_query(query, policy, day_of(loop_.now(), policy.zone));
  if (const auto* error = std::get_if<std::string>(&read))
    return reply(http::text_response(400, *error + '\n'));
  AccountsReport heading;
  heading.set_timezone(policy.zone.name());
  for (const char* by : {"rule", "role", "principal", "user", "framework"}) heading.add_groupings(by);
  for (const std::string& key : policy.accounting_labels) heading.add_groupings("label:" + key);
  questions_.push_back({std::get<0>(std::move(read)), std::move(heading), std::move(reply)});
  if (!reader_.busy()) start_reading();
}

void AccountKeeper::start_reading() {
  unstored_ = unstored_ || meter_.has_news();
  being_answered_ = std::exchange(questions_, {});
  // It would charge the tasks of a missing agent up to now, and they may turn out to have ended.
  if (meter_.is_catching_up() && !governor_.view().complete()) return on_read();
  job_ = meter_.read(loop_.now(), reading_);
  reader_.start(in_steps(job_), [this] { on_read(); });
}

void AccountKeeper::on_read() {
  const bool was_read = reading_.has_value();
  if (was_read) {
    read_until_ = reading_->until;
    worker_->run([this, charged = *std::exchange(reading_, std::nullopt)] { book_.add(charged); }, [] {});
  }
  if (std::exchange(store_next_, false) && was_read) {
    unstored_ = false;
    storing_ = true;
    const DayNumber today = day_of(read_until_, governor_.policy()->zone);
    worker_->run([this, today] { changes_ = book_.take_changes(today); },
                 [this, until = read_until_] { store_changes(until); });
  }
  for (Question& question : std::exchange(being_answered_, {})) {
    if (!was_read || !governor_.view().known()) {
      question.heading.add_notes(
          "The master has not reported every agent's tasks, so the latest use is not counted yet.");
    }
    answer(std::move(question));
  }
  if (!questions_.empty()) start_reading();
}

void AccountKeeper::answer(Question question) {
  question.heading.set_counted_until(to_seconds(read_until_.time_since_epoch()));
  worker_->run(
      [this, query = std::move(question.query), heading = std::move(question.heading)] {
        AccountsReport report = book_.report(query);
        report.MergeFrom(heading);
        std::string json = wire::encode(report, wire::Encoding::kJson);
        if (report.accounts().empty()) json.insert(1, "\"accounts\":[],");
        return http::Response{200, {{"Content-Type", "application/json"}}, json + '\n'};
      },
      std::move(question.reply));
}

void AccountKeeper::store_changes(Time until) {
  std::size_t bytes = 0;
  for (auto& [name, record] : std::exchange(changes_, {})) {
    const std::string key = std::string(kAccountKeys) + name;
    bytes += record ? record->size() : 0;
    record ? store_.put(key, std::move(*record)) : store_.erase(key);
  }
  store_.put(kAccountedUntilKey, std::to_string(to_seconds(until.time_since_epoch())));
  storing_ = false;
  rest_ =
      std::max<Duration>(kShortestAccountRest, kRestPerStoredByte * static_cast<std::int64_t>(bytes) +
                                                   kRestPerTask * std::ssize(governor_.view().tasks().all()));
}

}  // namespace mpp
