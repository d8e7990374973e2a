#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "policy/mesos/operator.pb.h"
#include "policy/mesos/registry.pb.h"
#include "proxy/files/secrets.h"
#include "proxy/http/client.h"
#include "proxy/master/master.h"
#include "proxy/master/read_listing.h"
#include "proxy/net/worker.h"

namespace mpp {

// For what may list a whole cluster. Its millions of parts lie in one arena, which `worker` frees.
template <typename Message>
[[nodiscard]] std::shared_ptr<Message> new_large_message(net::Worker& worker) {
  google::protobuf::ArenaOptions options;
  options.max_block_size = 64 << 20;  // malloc returns blocks this large to the system
  const auto arena = std::make_shared<google::protobuf::Arena>(options);
  return {worker.dispose_later(arena), Message::default_instance().New(arena.get())};
}

// Passes on to `master` what a result says of who leads. Gives whether the leader itself answered.
bool heard_from_leader(Master& master, const http::Result& result);

// Calls to the leader's operator API, with the proxy's own credential.
class OperatorApi {
 public:
  struct Reply {
    enum class Outcome {
      kDone,
      kRefused,  // and would be again
      kNotDone,  // but a retry may work
      kUnknown,  // the master may have done it, or may yet
    };
    Outcome outcome = Outcome::kDone;
    std::string error;                                        // fit for a log; empty when done
    std::shared_ptr<const mesos::OperatorResponse> response;  // when done, though maybe empty
    std::shared_ptr<const Listing> listing;                   // in its place, for `list`
  };
  using Call = std::shared_ptr<void>;  // dropping it cancels the callback

  OperatorApi(net::Loop& loop, Master& master, const Secrets& secrets)
      : loop_(loop), master_(master), secrets_(secrets), worker_(loop) {}

  // Empty without a credential.
  [[nodiscard]] std::string principal() const;

  [[nodiscard]] Call call(const mesos::OperatorCall& call, std::function<void(const Reply&)> done);
  // The same for GET_AGENTS or GET_STATE, whose answer stays serialised.
  [[nodiscard]] Call list(mesos::OperatorCall::Type type, std::function<void(const Reply&)> done);
  // Reads the leader's registry. `done` is not called if that fails.
  [[nodiscard]] Call get_registry(std::function<void(const mesos::Registry&)> done);

  // The two halves of a call, for a stream.
  [[nodiscard]] http::Request request(const mesos::OperatorCall& call) const;
  [[nodiscard]] Reply judge(const http::Result& result);
  void note_stream_opened() { not_found_since_.reset(); }

  [[nodiscard]] Master& master() { return master_; }
  [[nodiscard]] net::Worker& worker() { return worker_; }

  // For work that grows with the cluster: runs `job` on the worker's thread, then `done` with its result.
  template <typename Job, typename Done>
  [[nodiscard]] Call work(Job job, Done done) {
    Call call = std::make_shared<bool>();
    worker_.run(std::move(job), [wanted = std::weak_ptr(call), done = std::move(done)](auto result) {
      if (!wanted.expired()) done(std::move(result));
    });
    return call;
  }

 private:
  // Makes the reply of the answer's body, on the worker's thread.
  using Read = Reply (*)(std::string&& body, net::Worker& worker);

  [[nodiscard]] Call send(const mesos::OperatorCall& call, Read read, std::function<void(const Reply&)> done);
  [[nodiscard]] Call fail_soon(Reply reply, std::function<void(const Reply&)> done);
  [[nodiscard]] http::Request authorized(http::Request request) const;

  net::Loop& loop_;
  Master& master_;
  const Secrets& secrets_;
  std::optional<Time> not_found_since_;  // the first of the 404s that it has had in a row
  net::Worker worker_;
};

[[nodiscard]] mesos::OperatorCall operator_call(mesos::OperatorCall::Type type);
// In protobuf, with no credential.
[[nodiscard]] http::Request operator_request(const mesos::OperatorCall& call);

}  // namespace mpp
