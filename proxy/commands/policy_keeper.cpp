#include "proxy/commands/policy_keeper.h"

#include <spdlog/spdlog.h>

#include <stdexcept>

#include "config/file.h"
#include "config/policy_file.h"

namespace mpp {
namespace {

constexpr const char* kLastGoodPolicyKey = "policy/last_good";

}  // namespace

PolicyKeeper::PolicyKeeper(net::Loop& loop, std::string path, Journal& journal)
    : loop_(loop),
      path_(std::move(path)),
      journal_(journal),
      watch_(loop, {path_}, [this] { read_soon(); }),
      good_(read(path_)),
      error_(good_.error),
      worker_(loop) {
  if (good_.policy) journal_.policy_loaded(good_.policy);
}

PolicyKeeper::Version PolicyKeeper::parse(std::string text, const std::string& path) {
  const config::LoadedPolicy loaded = config::parse_policy(text, path);
  if (!loaded) return {.error = loaded.error()};
  return {std::move(text), *loaded};
}

PolicyKeeper::Version PolicyKeeper::read(const std::string& path) {
  auto text = config::read_file(path);
  return text ? parse(std::move(*text), path) : Version{.error = text.error()};
}

std::shared_ptr<const Policy> PolicyKeeper::choose(const Store& store) {
  if (error_.empty()) return good_.policy;
  if (const auto stored = store.entries().find(kLastGoodPolicyKey); stored != store.entries().end()) {
    if (Version last = parse(stored->second, path_); last.policy) {
      good_ = std::move(last);
      journal_.policy_loaded(good_.policy);
      journal_.policy_refused(error_);
    }
  }
  if (!good_.policy) throw std::runtime_error(error_);
  return good_.policy;
}

void PolicyKeeper::attach(Governor& governor, Store& store) {
  governor_ = &governor;
  store_ = &store;
  store.put(kLastGoodPolicyKey, good_.text);
}

void PolicyKeeper::detach() {
  governor_ = nullptr;
  store_ = nullptr;
}

void PolicyKeeper::reload() {
  if (!watch_.request()) spdlog::info("{} is being written, and is read when it is closed", path_);
}

void PolicyKeeper::read_soon() {
  worker_.run([path = path_] { return read(path); },
              [this, reading = ++readings_](Version version) {
                if (reading == readings_ && watch_.undisturbed()) consider(std::move(version));
              });
}

// Every reason to refuse a new policy belongs here.
void PolicyKeeper::consider(Version version) {
  error_ = version.error;
  if (!error_.empty()) return journal_.policy_refused(error_);
  adopt(std::move(version));
}

void PolicyKeeper::adopt(Version version) {
  good_ = std::move(version);
  journal_.policy_loaded(good_.policy);
  if (!governor_) return;
  store_->put(kLastGoodPolicyKey, good_.text);
  governor_->set_policy(good_.policy, loop_.now());
}

}  // namespace mpp
