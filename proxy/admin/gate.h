#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "config/config.h"
#include "proxy/admin/access.h"
#include "proxy/admin/guess_brake.h"
#include "proxy/http/exchange.h"

namespace mpp {

// Lets a request of the admin listener through if it may call its route, and answers it otherwise.
class AdminGate {
 public:
  // A request, and the right to answer it.
  struct Call {
    http::Request request;
    http::ExchangePtr exchange;

    // Adds the headers that every answer has.
    void respond(http::Response response) const;
  };
  using Handler = std::function<void(Call)>;

  // Reads the token and the operators. Throws std::runtime_error with a message for the administrator.
  AdminGate(net::Loop& loop, const config::Config& config);

  void set_on_loopback(bool on_loopback) { access_.on_loopback = on_loopback; }
  [[nodiscard]] const AdminAccess& access() const { return access_; }
  // A file that is gone or malformed is logged, and lets nobody in.
  void reload();

  void admit(Audience audience, Call call, Handler handler);

 private:
  struct Attempt {
    Audience audience;
    Call call;
    Handler handler;
    bool is_guess;                                // its answer tells whether a secret is right
    std::unique_ptr<net::Timer> timer = nullptr;  // while the brake delays it
  };

  [[nodiscard]] bool may_wait(const http::Request& request) const;
  void judge_after(Duration delay, Attempt attempt);
  void judge(Attempt attempt);

  net::Loop& loop_;
  const std::string token_file_, operators_file_;
  AdminAccess access_;
  GuessBrake brake_;
  std::multimap<const http::Peer*, Attempt> delayed_;  // by connection
  Time next_warning_;
};

}  // namespace mpp
