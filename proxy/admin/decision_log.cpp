#include "proxy/admin/decision_log.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

#include "proxy/net/socket.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

// Without O_NONBLOCK, a FIFO that nobody reads would hang the start and the exit.
net::Fd open_for_appending(const std::string& path) {
  return net::Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0640));
}

}  // namespace

DecisionLog::DecisionLog(net::Loop& loop, std::string path, OnLoss on_loss)
    : path_(std::move(path)), on_loss_(std::move(on_loss)), worker_(loop) {
  file_ = open_for_appending(path_);
  if (!file_) throw std::runtime_error("cannot open the decision log " + path_ + ": " + net::error_text());
}

DecisionLog::~DecisionLog() { hand_over(); }

void DecisionLog::append(const report::Decision& decision) {
  if (batch_.size() + handed_over_bytes_ >= kMaxWaitingBytes) return lose({1, "the disk does not keep up"});
  wire::encode(decision, wire::Encoding::kJson, batch_);
  batch_ += '\n';
  if (handed_over_bytes_ == 0) hand_over();
}

void DecisionLog::hand_over() {
  if (batch_.empty()) return;
  const std::size_t bytes = batch_.size();
  handed_over_bytes_ += bytes;
  worker_.run([this, lines = std::exchange(batch_, {})] { return write_lines(lines); },
              [this, bytes](const Outcome& outcome) {
                handed_over_bytes_ -= bytes;
                if (outcome.error.empty()) {
                  failing_ = false;
                } else {
                  lose(outcome);
                }
                hand_over();
              });
}

DecisionLog::Outcome DecisionLog::write_lines(const std::string& lines) {
  if (mid_line_ && ::write(file_.get(), "\n", 1) == 1) mid_line_ = false;
  for (std::string_view rest = lines; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return {static_cast<std::size_t>(std::ranges::count(rest, '\n')), net::error_text()};
    mid_line_ = written > 0 ? rest[static_cast<std::size_t>(written) - 1] != '\n' : mid_line_;
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

void DecisionLog::lose(const Outcome& outcome) {
  if (!std::exchange(failing_, true))
    spdlog::error("the decision log {} loses lines: {}", path_, outcome.error);
  on_loss_(outcome.lost_lines);
}

void DecisionLog::reopen() {
  hand_over();
  worker_.run(
      [this] {
        net::Fd fresh = open_for_appending(path_);
        if (!fresh) return net::error_text();
        file_ = std::move(fresh);
        return std::string();
      },
      [this](const std::string& error) {
        if (!error.empty())
          spdlog::error("cannot reopen the decision log {}, so the old file stays: {}", path_, error);
      });
}

}  // namespace mpp
