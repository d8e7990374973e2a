#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "config/address.h"
#include "proxy/http/client.h"

namespace mpp {

struct MasterVersion {
  std::string number;  // such as "1.11.0"
  std::string json;    // the body of /version
};

struct ProbeResult {
  std::string failure;  // why this is no leader; empty if it is one
  // Whom it names as leader. Without a failure, that may be itself under another name.
  std::optional<config::MasterEndpoint> named;
  MasterVersion version;
};

// Where a master's 307 points, or nothing if that is unreadable. What came over TLS stays on TLS.
[[nodiscard]] std::optional<config::MasterEndpoint> redirect_target(std::string_view location, bool tls);

// Asks one master how it stands, with no credentials. Destroying it cancels.
class Probe {
 public:
  enum class Question { kDoYouLead, kAreYouThere };
  using Done = std::function<void(ProbeResult)>;

  Probe(net::Loop& loop, net::Endpoint endpoint, Question question, Done done);

 private:
  void get(std::string_view path);
  void on_result(std::string_view path, const http::Result& result);
  void finish(std::string failure);

  net::Loop& loop_;
  net::Endpoint endpoint_;
  Done done_;
  bool recognised_;  // it has shown itself to be a master
  ProbeResult result_;
  std::shared_ptr<http::Fetch> fetch_;
};

}  // namespace mpp
