#include "proxy/server/policy_keeper.h"

#include <openssl/sha.h>
#include <spdlog/fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "config/file.h"
#include "config/policy_file.h"
#include "config/problem.h"
#include "policy/text/by_name.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr const char* kLastGoodPolicyKey = "policy/last_good";

// What sha256sum prints for the file.
std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

PolicyKeeper::PolicyKeeper(net::Loop& loop, std::string path, Journal& journal, ProxyCondition& condition)
    : loop_(loop),
      path_(std::move(path)),
      journal_(journal),
      condition_(condition),
      watch_(loop, {path_}, [this] { read_soon(); }),
      file_(read(path_)),
      error_(file_.error),
      worker_(loop) {}

PolicyKeeper::Version PolicyKeeper::parse(const std::string& text, const std::string& path) {
  constexpr std::size_t kMostLogged = 20;
  const std::string hash = sha256_hex(text);
  auto loaded = config::parse_policy(text, path, hash);
  if (loaded.warnings.size() > kMostLogged) loaded.warnings.resize(kMostLogged);
  return {hash, loaded.value.value_or(nullptr), loaded.error(), std::move(loaded.warnings)};
}

PolicyKeeper::Version PolicyKeeper::read(const std::string& path) {
  const auto text = config::read_file(path);
  return text ? parse(*text, path) : Version{.error = text.error()};
}

std::shared_ptr<const Policy> PolicyKeeper::load_stored(const std::string& text) const {
  return parse(text, path_).policy;
}

void PolicyKeeper::announce(const Version& version) {
  if (std::exchange(announced_, version.policy) == version.policy) return;
  journal_.policy_loaded(version.policy);
  condition_.reload_error = error_;
  for (const config::Problem& warning : version.warnings) spdlog::warn("{}", config::to_text(warning));
}

void PolicyKeeper::refuse_file(std::string error) {
  error_ = std::move(error);
  journal_.policy_refused(error_);
}

void PolicyKeeper::join(const config::Config& config, const Membership& membership) {
  group_.emplace(loop_, config, membership, path_, condition_,
                 GroupPolicy::Callbacks{.on_file = [this](const auto& saved) { on_file_of_other(saved); },
                                        .on_delay = [this](const auto& reason) { show_delay(path_, reason); },
                                        .on_answer = [this](const auto& refusal) { on_answer(refusal); }});
  announce(file_);
  if (!error_.empty()) refuse_file(error_);
  if (watch_.undisturbed()) tell_group(nullptr);
}

std::shared_ptr<const Policy> PolicyKeeper::choose(const Store& store, bool own_state) {
  good_ = file_;
  const std::string* stored = find_in(store.entries(), kLastGoodPolicyKey);
  if (stored != nullptr && (!file_.policy || *stored != file_.policy->text)) {
    if (Version last = parse(*stored, path_); last.policy) {
      if (!group_ && !watch_.undisturbed())
        error_ = path_ + " is being written, and is read when it is closed";
      good_ = std::move(last);
    } else if (!own_state && !group_->has_change_for(store)) {
      throw std::runtime_error("the policy of the group does not load on this host:\n" + last.error +
                               "\nIf another proxy has a newer version, upgrade this one. To put " + path_ +
                               " in force instead, save it with any change and start again");
    } else if (file_.policy) {
      spdlog::warn("the stored policy does not load here, so the file takes its place:\n{}", last.error);
    }
  }
  if (!good_.policy) throw std::runtime_error(error_);
  announce(good_);
  if (!group_ && !error_.empty()) refuse_file(error_);
  return good_.policy;
}

void PolicyKeeper::attach(Gateway& gateway, OrderKeeper& orders, bool own_state) {
  orders_ = &orders;
  gateway_ = &gateway;
  Store& store = *gateway.active()->store;
  store.put(kLastGoodPolicyKey, good_.policy->text);
  if (group_) group_->attach(store, good_.hash);
  const bool changed = (own_state && file_.hash != good_.hash) || (group_ && !group_->unanswered().empty());
  gateway.hold_readiness(changed && error_.empty());
  if (changed && error_.empty()) consider_file();
}

// A candidate stays unanswered, so its host sends it to the next active proxy.
void PolicyKeeper::detach() {
  gateway_ = nullptr;
  orders_ = nullptr;
  candidate_.reset();
  condition_.reload_error = error_;
  if (group_) group_->detach();
}

void PolicyKeeper::reload() {
  if (!watch_.request()) spdlog::info("{} is being written, and is read when it is closed", path_);
}

void PolicyKeeper::read_soon() {
  worker_.run([path = path_] { return read(path); },
              [this, reading = ++readings_](Version version) {
                if (reading == readings_ && watch_.undisturbed()) on_read(std::move(version));
              });
}

void PolicyKeeper::on_read(Version version) {
  const bool differs = version.hash != file_.hash;
  file_ = std::move(version);
  const bool changed = !group_ || tell_group([this, hash = file_.hash] {
    if (gateway_ && file_.hash == hash && !group_->unanswered().empty()) consider_file();
  });
  if (!file_.policy) {
    if (candidate_ && candidate_->host.empty()) drop_candidate();
    return refuse_file(file_.error);
  }
  if (changed) error_.clear();
  if (!group_) return consider_file();
  if (changed) return spdlog::info("{} has changed, and is published to the group", path_);
  spdlog::info("{} {}, so the policy in force stays", path_,
               differs ? "is again as it was" : "has not changed since this host last read it");
  if (!differs) return;
  error_.clear();
  if (candidate_ && candidate_->host.empty()) drop_candidate();
  if (!candidate_) condition_.reload_error.clear();
}

bool PolicyKeeper::tell_group(net::Task then) {
  if (file_.hash.empty()) return false;
  return group_->note_reading(file_.hash, file_.policy ? std::optional(file_.policy->text) : std::nullopt,
                              std::move(then));
}

void PolicyKeeper::consider_file() {
  const std::string id = group_ ? group_->unanswered() : "";
  if (id.empty() || group_->is_open(id)) consider({.version = file_, .id = id});
}

// It waits its turn behind a candidate whose verdict is near.
void PolicyKeeper::on_file_of_other(const std::optional<SavedPolicy>& saved) {
  const bool withdrawn = candidate_ && !candidate_->host.empty() && (!saved || saved->id < candidate_->id);
  if (withdrawn) drop_candidate();
  if (!candidate_ && file_.policy && !group_->unanswered().empty()) consider_file();
  const auto is_due = [this](const std::string& id) {
    return gateway_ && group_->is_open(id) && (!candidate_ || (candidate_->delayed && candidate_->id < id));
  };
  if (!saved || !is_due(saved->id)) return;
  worker_.run([text = saved->text, path = path_] { return parse(text, path); },
              [this, is_due, id = saved->id, host = words::printable(saved->host)](Version version) {
                if (is_due(id)) consider({std::move(version), id, host});
              });
}

void PolicyKeeper::on_answer(const std::string& refusal) {
  if (!refusal.empty()) {
    if (error_.empty()) refuse_file(refusal);  // or else this proxy has refused it itself
    return;
  }
  spdlog::info("the group has put {} in force", path_);
  if (!gateway_ && file_.policy) announce(file_);
}

// Every reason to refuse a policy that loads belongs here. A candidate that is displaced stays unanswered,
// and has its turn again unless the later one comes into force.
void PolicyKeeper::consider(Candidate candidate) {
  if (candidate_ && group_) group_->tell_delay("", "");
  candidate_ = std::move(candidate);
  if (!candidate_->version.policy) return conclude(std::string(candidate_->version.error));
  gateway_->active()->cluster->volume_guard().ask(
      candidate_->version.policy, {.on_verdict = [this](const std::string& refusal) { conclude(refusal); },
                                   .on_delay = [this](const std::string& reason) { on_delay(reason); }});
}

void PolicyKeeper::on_delay(const std::string& reason) {
  candidate_->delayed = true;
  show_delay(candidate_->host.empty() ? path_ : "the policy file of " + candidate_->host, reason);
  if (group_) group_->tell_delay(candidate_->id, reason);
  if (gateway_->master().up()) gateway_->hold_readiness(false);
}

void PolicyKeeper::show_delay(const std::string& file, const std::string& reason) {
  const std::string text = reason.empty() ? error_ : file + " is not in force yet: " + reason;
  if (std::exchange(condition_.reload_error, text) != text && !reason.empty()) spdlog::warn("{}", text);
}

void PolicyKeeper::conclude(const std::string& refusal) {
  Candidate candidate = std::move(*candidate_);
  drop_candidate();
  if (refusal.empty()) {
    if (!candidate.host.empty()) spdlog::info("the policy file of {} comes into force", candidate.host);
    good_ = std::move(candidate.version);
    announce(good_);
    gateway_->active()->store->put(kLastGoodPolicyKey, good_.policy->text);
    orders_->set_file(good_.policy);
  } else if (candidate.host.empty()) {
    refuse_file(refusal);
  } else {
    spdlog::warn("the policy file of {} is refused:\n{}", candidate.host, refusal);
  }
  if (group_) group_->answer(candidate.id, refusal, good_.hash);
}

void PolicyKeeper::drop_candidate() {
  candidate_.reset();
  condition_.reload_error = error_;
  if (group_) group_->tell_delay("", "");
  gateway_->active()->cluster->volume_guard().cancel();
  gateway_->hold_readiness(false);
}

}  // namespace mpp
