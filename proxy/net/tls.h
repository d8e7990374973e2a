#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "policy/time.h"
#include "proxy/net/handle.h"

struct ssl_st;
struct ssl_ctx_st;

namespace mpp::net {

void free_tls_session(ssl_st* session);
void free_tls_context(ssl_ctx_st* context);
using TlsSession = Handle<ssl_st, free_tls_session>;

// Certificates and settings for one side of TLS 1.2 and later. The factories and reload() throw
// std::runtime_error, naming the file and the cause.
class TlsContext {
 public:
  using Expiries = std::map<std::string, Time>;  // by file

  // Matters only with a client_ca_file. A certificate that is shown must verify in either case.
  enum class ClientCertificate { kRequired, kOptional };

  // Offers h2 and http/1.1 by ALPN.
  [[nodiscard]] static std::shared_ptr<TlsContext> server(
      const config::ServerTls& files, ClientCertificate client = ClientCertificate::kRequired);
  // Verifies the server's chain, and the name or IP address that was dialled.
  [[nodiscard]] static std::shared_ptr<TlsContext> client(const config::ClientTls& files);
  // As a master dials a driver, whose pid has no name: verifies the chain if there is a ca_file, and no name.
  [[nodiscard]] static std::shared_ptr<TlsContext> libprocess_client(const config::ClientTls& files);

  TlsContext(TlsContext&&) = delete;
  ~TlsContext();

  // Reads the files again, for connections made from now on. On failure nothing changes.
  void reload();

  [[nodiscard]] static std::vector<TlsContext*> all_in_use();
  // When each file that some context has loaded stops working: a chain with the first of its certificates,
  // and a file of authorities with the last.
  [[nodiscard]] static Expiries expiries_in_use();

  // For Stream. Null when OpenSSL refuses; see take_tls_error.
  [[nodiscard]] TlsSession accept(int socket) const;
  [[nodiscard]] TlsSession connect(int socket, const std::string& host) const;

 private:
  using Context = Handle<ssl_ctx_st, free_tls_context>;
  using Load = std::function<Context(Expiries&)>;

  explicit TlsContext(Load load, bool checks_name = true);

  Load load_;
  bool checks_name_;
  Context context_;
};

// The subject's common names, then the DNS, URI, e-mail and IP alternative names, of the peer's
// verified certificate. Empty if it showed none.
[[nodiscard]] std::vector<std::string> certificate_names(const ssl_st& session);

// Why the last OpenSSL call on this thread failed. Empties the error queue.
[[nodiscard]] std::string take_tls_error(const ssl_st* session = nullptr);

}  // namespace mpp::net
