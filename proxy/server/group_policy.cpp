#include "proxy/server/group_policy.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <utility>

#include "policy/text/by_name.h"
#include "proxy/state/state_dir.h"
#include "proxy/zookeeper/znode_medium.h"

namespace mpp {
namespace {

constexpr const char* kPolicyAnswersKey = "policy/answers";
constexpr auto kMailboxInterval = std::chrono::milliseconds(500);
// Together they fit one znode.
constexpr int kMostPolicyAnswers = 50;
constexpr std::size_t kLongestPolicyRefusal = 2000;

// What the host last read lies in its own state directory, with the keys "hash", "settled" and "unanswered".
StateLog open_last_reading(const std::string& state_dir) {
  return StateLog(open_state_dir(state_dir.empty() ? default_state_dir() : state_dir, "policy-read"));
}

void warn_of_forgetting(const StateError& error) {
  spdlog::warn("{}; so a policy file that is saved while this proxy is stopped may not be published",
               error.what());
}

const PolicyAnswers::Answer* answer_to(const std::string& id, const PolicyAnswers& answers) {
  const auto found = std::ranges::find(answers.answers(), id, &PolicyAnswers::Answer::id);
  return found == answers.answers().end() ? nullptr : &*found;
}

bool awaits_answer(const std::string& id, const PolicyAnswers& answers) {
  return id > answers.latest() && answer_to(id, answers) == nullptr;
}

PolicyAnswers stored_answers(const Store& store) {
  PolicyAnswers answers;
  if (const std::string* stored = find_in(store.entries(), kPolicyAnswersKey))
    answers.ParsePartialFromString(*stored);
  answers.clear_delayed();  // by the proxy that was active before
  return answers;
}

}  // namespace

GroupPolicy::GroupPolicy(net::Loop& loop, const config::Config& config, const Membership& membership,
                         std::string file, ProxyCondition& condition, Callbacks callbacks)
    : loop_(loop),
      membership_(membership),
      state_dir_(config.state_dir),
      state_path_(shared_state_path(config.high_availability->zookeeper.path)),
      file_(std::move(file)),
      condition_(condition),
      callbacks_(std::move(callbacks)),
      timer_(loop, [this] { visit(); }),
      disk_(loop),
      mailbox_(loop) {
  try {
    Archived last = open_last_reading(state_dir_).entries();
    read_hash_ = last["hash"];
    settled_hash_ = last["settled"];
    highest_id_ = remembered_ = unanswered_ = last["unanswered"];
  } catch (const StateError& error) {
    warn_of_forgetting(error);
  }
  timer_.start(kMailboxInterval);
}

bool GroupPolicy::note_reading(const std::string& hash, std::optional<std::string> valid_text,
                               net::Task then) {
  valid_text_ = std::move(valid_text);
  const std::string before = std::exchange(read_hash_, hash);
  if (before.empty()) settled_hash_ = hash;
  // An edit that awaits its answer may be in force by now. So its undoing is published, unless that is stale.
  const bool undoes = hash == settled_hash_ && (unanswered_.empty() || hash != condition_.group_policy);
  const bool changed = before != hash && !undoes;
  if (before != hash || !valid_text_) unanswered_ = changed && valid_text_ ? new_id() : "";
  if (before != hash) remember(changed ? std::move(then) : nullptr);
  judge_staleness();
  return changed;
}

std::string GroupPolicy::new_id() {
  const long long millis =
      std::chrono::floor<std::chrono::milliseconds>(loop_.now().time_since_epoch()).count();
  const long long highest = std::strtoll(highest_id_.substr(0, 14).c_str(), nullptr, 10);
  return highest_id_ = fmt::format("{:014}-{:08x}", std::max(millis, highest + 1), std::random_device()());
}

bool GroupPolicy::has_change_for(const Store& store) const {
  return awaits_answer(unanswered_, stored_answers(store));
}

void GroupPolicy::remember(net::Task then) {
  disk_.run(
      [state_dir = state_dir_,
       changes = Changes{{"hash", read_hash_}, {"settled", settled_hash_}, {"unanswered", unanswered_}}] {
        try {
          open_last_reading(state_dir).commit(changes);
        } catch (const StateError& error) {
          warn_of_forgetting(error);
        }
      },
      [this, id = unanswered_, next = std::move(then)] {
        remembered_ = id;
        if (timer_.pending()) timer_.start({});
        if (next) next();
      });
}

void GroupPolicy::attach(Store& store, const std::string& hash) {
  active_.emplace(ActiveState{store, stored_answers(store), {}, false});
  active_->answers.set_hash(hash);
  take_answers(active_->answers);
  store_answers();
}

void GroupPolicy::detach() { active_.reset(); }

void GroupPolicy::answer(const std::string& id, const std::string& refusal, const std::string& hash) {
  active_->answers.set_hash(hash);
  if (!id.empty()) {
    auto& all = *active_->answers.mutable_answers();
    if (all.size() >= kMostPolicyAnswers) all.erase(all.begin());
    PolicyAnswers::Answer& added = *all.Add();
    added.set_id(id);
    added.set_refusal(refusal.substr(0, kLongestPolicyRefusal));
    if (refusal.empty()) active_->answers.set_latest(id);
  }
  store_answers();
}

void GroupPolicy::tell_delay(const std::string& id, const std::string& reason) {
  PolicyAnswers::Answer& delayed = *active_->answers.mutable_delayed();
  if (delayed.id() == id && delayed.refusal() == reason) return;
  delayed.set_id(id);
  delayed.set_refusal(reason);
  store_answers();
}

bool GroupPolicy::is_open(const std::string& id) const { return awaits_answer(id, active_->answers); }

// Nobody is told of an answer that the next active proxy would not find.
void GroupPolicy::store_answers() {
  active_->store.put(kPolicyAnswersKey, active_->answers.SerializeAsString());
  active_->store.flush([this, answers = active_->answers](bool durable) {
    active_->store_failed = !durable;
    if (!durable) return;
    active_->unwritten = answers.SerializeAsString();
    take_answers(answers);
    if (timer_.pending()) timer_.start({});
  });
}

void GroupPolicy::take_answers(const PolicyAnswers& answers) {
  condition_.group_policy = answers.hash();
  highest_id_ = std::max({highest_id_, answers.latest(), answers.delayed().id()});
  const std::string delay =
      !active_ && answers.delayed().id() == unanswered_ ? answers.delayed().refusal() : "";
  if (std::exchange(delay_, delay) != delay) callbacks_.on_delay(delay);
  if (!unanswered_.empty() && !awaits_answer(unanswered_, answers)) {
    const PolicyAnswers::Answer* own = answer_to(std::exchange(unanswered_, ""), answers);
    const std::string refusal = own != nullptr ? own->refusal() : "";
    if (refusal.empty()) settled_hash_ = read_hash_;
    remember(nullptr);
    if (own != nullptr || answers.hash() == read_hash_) {
      callbacks_.on_answer(refusal);
    } else {
      spdlog::warn("{} is not in force, as a file that was saved later is", file_);
    }
  }
  judge_staleness();
}

void GroupPolicy::judge_staleness() {
  const std::string& in_force = condition_.group_policy;
  std::string text;
  if (valid_text_ && unanswered_.empty() && !in_force.empty() && in_force != read_hash_) {
    text = fmt::format(
        "{} is stale: it has the hash {:.12}, and the policy in force has {:.12}. Saving this file with any "
        "change puts all of it in force, so copy the policy in force here first",
        file_, read_hash_, in_force);
  }
  if (std::exchange(condition_.stale_file, text) != text && !text.empty()) spdlog::warn("{}", text);
}

void GroupPolicy::visit() {
  Visit next{.membership = membership_, .active = active_.has_value(), .withdraw = posted_};
  if (active_) {
    if (std::exchange(active_->store_failed, false)) store_answers();
    next.answers = active_->unwritten;
    next.known = posted_;
    next.known.insert(unanswered_);
    for (const auto& given : active_->answers.answers()) next.known.insert(given.id());
  } else if (!unanswered_.empty() && unanswered_ == remembered_ && valid_text_) {
    next.file = SavedPolicy{unanswered_, membership_.host, *valid_text_};
    next.withdraw.erase(unanswered_);
    posted_.insert(unanswered_);
  }
  mailbox_.run(
      [this, planned = std::move(next)]() mutable { return carry_out(std::move(planned), state_path_); },
      [this](const Visit& done) { on_visited(done); });
}

GroupPolicy::Visit GroupPolicy::carry_out(Visit visit, const std::string& state_path) {
  const auto session = visit.membership.session.lock();
  if (!session) return {.error = "ZooKeeper has not answered"};
  try {
    PolicyMailbox mailbox(*session, state_path);
    for (const std::string& id : visit.withdraw) mailbox.withdraw(id);
    if (visit.active) {
      if (visit.answers) mailbox.put_answers(visit.membership.znode, *visit.answers);
      visit.file = mailbox.newest(visit.known);
    } else {
      if (visit.file) mailbox.post(*visit.file);
      visit.answers = mailbox.answers();
    }
  } catch (const ZooKeeperError& error) {
    visit.error = error.what();
  }
  return visit;
}

void GroupPolicy::on_visited(const Visit& visit) {
  timer_.start(kMailboxInterval);
  const std::string error = unanswered_.empty() || active_ ? "" : visit.error;
  if (std::exchange(logged_error_, error) != error && !error.empty())
    spdlog::warn("{} has not reached the active proxy yet: {}", file_, error);
  if (!visit.error.empty() || visit.active != active_.has_value()) return;
  for (const std::string& id : visit.withdraw) posted_.erase(id);
  if (active_) {
    if (active_->unwritten == visit.answers) active_->unwritten.reset();
    callbacks_.on_file(visit.file);
  } else if (PolicyAnswers answers; visit.answers && answers.ParsePartialFromString(*visit.answers)) {
    take_answers(answers);
  }
}

}  // namespace mpp
