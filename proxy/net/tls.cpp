#include "proxy/net/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "proxy/net/address.h"
#include "proxy/net/socket.h"

namespace mpp::net {
namespace {

using TlsContextHandle = Handle<ssl_ctx_st, free_tls_context>;

// The expiries of every live context.
struct LoadedCertificates {
  std::mutex mutex;
  std::map<TlsContext*, TlsContext::Expiries> by_context;
};

LoadedCertificates& loaded_certificates() {
  static LoadedCertificates loaded;
  return loaded;
}

Time expiry_of(const X509* certificate) {
  std::tm date{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &date);
  // "No expiry" is written as the year 9999, which a Time cannot hold.
  const auto latest = std::chrono::floor<std::chrono::seconds>(Duration::max());
  return Time(std::min(std::chrono::seconds(timegm(&date)), latest));
}

void require_loaded(int status, const std::string& what, const std::string& file) {
  if (status != 1) throw std::runtime_error(file + ": cannot load the " + what + ": " + take_tls_error());
}

TlsContextHandle new_tls_context(const SSL_METHOD* method) {
  ERR_clear_error();
  TlsContextHandle context(SSL_CTX_new(method));
  if (!context) throw std::runtime_error("cannot set up TLS: " + take_tls_error());
  SSL_CTX* raw = context.get();
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  // HTTP's framing tells whether a message was whole, so a missing close_notify is a plain end.
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(
      raw, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  // No resumption: every connection shows its certificate to the roots that are in force.
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(raw, 0);
  // OpenSSL would otherwise stop to ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(raw, [](char*, int, int, void*) { return -1; });
  return context;
}

void load_tls_identity(SSL_CTX* context, const std::string& certificate, const std::string& key,
                       TlsContext::Expiries& expiries) {
  require_loaded(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()), "certificate",
                 certificate);
  require_loaded(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), "key", key);
  require_loaded(SSL_CTX_check_private_key(context), "key", key);
  Time& expiry = expiries[certificate] = expiry_of(SSL_CTX_get0_certificate(context));
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, &chain);
  for (int i = 0; i < sk_X509_num(chain); ++i) expiry = std::min(expiry, expiry_of(sk_X509_value(chain, i)));
}

void load_tls_authorities(SSL_CTX* context, const std::string& file, TlsContext::Expiries& expiries) {
  require_loaded(SSL_CTX_load_verify_file(context, file.c_str()), "CA certificates", file);
  const auto* objects = X509_STORE_get0_objects(SSL_CTX_get_cert_store(context));
  Time last;
  for (int i = 0; i < sk_X509_OBJECT_num(objects); ++i) {
    if (const X509* authority = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(objects, i)))
      last = std::max(last, expiry_of(authority));
  }
  expiries.emplace(file, last);
}

// The static program has Debian's OpenSSL inside, whose default places other systems lack.
void load_system_authorities(SSL_CTX* context) {
  require_loaded(SSL_CTX_set_default_verify_paths(context), "CA certificates", X509_get_default_cert_dir());
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  if (std::getenv(X509_get_default_cert_file_env()) != nullptr || exists(X509_get_default_cert_file()) ||
      std::getenv(X509_get_default_cert_dir_env()) != nullptr || exists(X509_get_default_cert_dir())) {
    return;
  }
  for (const char* bundle : {"/etc/pki/tls/certs/ca-bundle.crt",    // RHEL, CentOS, Fedora
                             "/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Alpine
                             "/etc/ssl/ca-bundle.pem"}) {           // SUSE
    if (exists(bundle))
      return require_loaded(SSL_CTX_load_verify_file(context, bundle), "CA certificates", bundle);
  }
}

TlsContextHandle new_tls_client(const config::ClientTls& files, TlsContext::Expiries& expiries) {
  TlsContextHandle context = new_tls_context(TLS_client_method());
  SSL_CTX* raw = context.get();
  if (!files.certificate_file.empty())
    load_tls_identity(raw, files.certificate_file, files.key_file, expiries);
  if (!files.ca_file.empty()) {
    load_tls_authorities(raw, files.ca_file, expiries);
    SSL_CTX_set_verify(raw, SSL_VERIFY_PEER, nullptr);
  }
  return context;
}

int choose_alpn(SSL*, const unsigned char** chosen, unsigned char* chosen_size, const unsigned char* offered,
                unsigned offered_size, void*) noexcept {
  static constexpr unsigned char kOurs[] = "\x02h2\x08http/1.1";
  const int status = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, kOurs,
                                           sizeof kOurs - 1, offered, offered_size);
  return status == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

void add_certificate_text(std::vector<std::string>& names, const ASN1_STRING* text) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, text);
  if (size > 0) names.emplace_back(reinterpret_cast<const char*>(utf8), size);
  OPENSSL_free(utf8);
}

void add_certificate_ip(std::vector<std::string>& names, const ASN1_STRING* bytes) {
  const int size = ASN1_STRING_length(bytes);
  if (size != sizeof(in_addr) && size != sizeof(in6_addr)) return;
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(size == sizeof(in_addr) ? AF_INET : AF_INET6, ASN1_STRING_get0_data(bytes), text, sizeof text);
  names.emplace_back(text);
}

}  // namespace

void free_tls_session(ssl_st* session) { SSL_free(session); }
void free_tls_context(ssl_ctx_st* context) { SSL_CTX_free(context); }

std::shared_ptr<TlsContext> TlsContext::server(const config::ServerTls& files, ClientCertificate client) {
  return std::shared_ptr<TlsContext>(new TlsContext([files, client](Expiries& expiries) {
    Context context = new_tls_context(TLS_server_method());
    SSL_CTX* raw = context.get();
    load_tls_identity(raw, files.certificate_file, files.key_file, expiries);
    SSL_CTX_set_alpn_select_cb(raw, choose_alpn, nullptr);
    if (const std::string& roots = files.client_ca_file; !roots.empty()) {
      load_tls_authorities(raw, roots, expiries);
      SSL_CTX_set_client_CA_list(raw, SSL_load_client_CA_file(roots.c_str()));
      const int required = client == ClientCertificate::kRequired ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
      SSL_CTX_set_verify(raw, SSL_VERIFY_PEER | required, nullptr);
    }
    return context;
  }));
}

std::shared_ptr<TlsContext> TlsContext::client(const config::ClientTls& files) {
  return std::shared_ptr<TlsContext>(new TlsContext([files](Expiries& expiries) {
    Context context = new_tls_client(files, expiries);
    if (files.ca_file.empty()) {
      load_system_authorities(context.get());
      SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    }
    return context;
  }));
}

std::shared_ptr<TlsContext> TlsContext::libprocess_client(const config::ClientTls& files) {
  const auto load = [files](Expiries& expiries) { return new_tls_client(files, expiries); };
  return std::shared_ptr<TlsContext>(new TlsContext(load, false));
}

TlsContext::TlsContext(Load load, bool checks_name) : load_(std::move(load)), checks_name_(checks_name) {
  reload();
}

TlsContext::~TlsContext() {
  const std::lock_guard lock(loaded_certificates().mutex);
  loaded_certificates().by_context.erase(this);
}

void TlsContext::reload() {
  Expiries expiries;
  context_ = load_(expiries);
  const std::lock_guard lock(loaded_certificates().mutex);
  loaded_certificates().by_context[this] = std::move(expiries);
}

std::vector<TlsContext*> TlsContext::all_in_use() {
  std::vector<TlsContext*> all;
  const std::lock_guard lock(loaded_certificates().mutex);
  for (const auto& [context, expiries] : loaded_certificates().by_context) all.push_back(context);
  return all;
}

TlsContext::Expiries TlsContext::expiries_in_use() {
  Expiries all;
  const std::lock_guard lock(loaded_certificates().mutex);
  for (const auto& [context, expiries] : loaded_certificates().by_context) {
    for (const auto& [file, expiry] : expiries) {
      Time& earliest = all.emplace(file, expiry).first->second;
      earliest = std::min(earliest, expiry);
    }
  }
  return all;
}

TlsSession TlsContext::accept(int socket) const {
  TlsSession session(SSL_new(context_.get()));
  if (!session || SSL_set_fd(session.get(), socket) != 1) return nullptr;
  SSL_set_accept_state(session.get());
  return session;
}

TlsSession TlsContext::connect(int socket, const std::string& host) const {
  TlsSession session = accept(socket);
  if (!session) return nullptr;
  SSL* raw = session.get();
  SSL_set_connect_state(raw);
  if (!checks_name_) return session;
  SSL_set_hostflags(raw, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // SSL_set1_host takes an IP address too, which SNI may not carry. An empty name would check nothing.
  if (host.empty() || SSL_set1_host(raw, host.c_str()) != 1) return nullptr;
  if (!Address::parse(host) && SSL_set_tlsext_host_name(raw, host.c_str()) != 1) return nullptr;
  return session;
}

std::vector<std::string> certificate_names(const ssl_st& session) {
  std::vector<std::string> names;
  const X509* certificate = SSL_get0_peer_certificate(&session);
  if (certificate == nullptr || SSL_get_verify_result(&session) != X509_V_OK) return names;
  const X509_NAME* subject = X509_get_subject_name(certificate);
  for (int i = -1; (i = X509_NAME_get_index_by_NID(subject, NID_commonName, i)) >= 0;) {
    add_certificate_text(names, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, i)));
  }
  const Handle<GENERAL_NAMES, GENERAL_NAMES_free> others(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int i = 0; i < sk_GENERAL_NAME_num(others.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(others.get(), i);
    if (name.type == GEN_DNS || name.type == GEN_URI || name.type == GEN_EMAIL) {
      add_certificate_text(names, name.d.ia5);
    } else if (name.type == GEN_IPADD) {
      add_certificate_ip(names, name.d.ip);
    }
  }
  return names;
}

std::string take_tls_error(const ssl_st* session) {
  const int system_code = errno;
  const unsigned long code = ERR_get_error();  // the first is the cause of the others
  ERR_clear_error();
  if (session != nullptr && SSL_get_verify_mode(session) != SSL_VERIFY_NONE &&
      SSL_get_verify_result(session) != X509_V_OK) {
    return std::string("the certificate is not accepted: ") +
           X509_verify_cert_error_string(SSL_get_verify_result(session));
  }
  if (code == 0) return system_code != 0 ? error_text(system_code) : "the peer closed the connection";
  if (ERR_SYSTEM_ERROR(code)) return error_text(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL error " + std::to_string(code);
}

}  // namespace mpp::net
