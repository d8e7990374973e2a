#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/config.h"
#include "proxy/files/credentials.h"

namespace mpp {

// What credentials_file, framework_credentials_file and operator_credential_file hold.
class Secrets {
 public:
  Secrets() = default;
  Secrets(Credentials accepted, std::optional<Credentials> for_master);
  // Blocks. Throws std::runtime_error with a message for the administrator.
  [[nodiscard]] static Secrets load(const config::Config& config);

  // Every framework must authenticate to the proxy.
  [[nodiscard]] bool required() const { return accepted_.has_value(); }
  // What a framework must know to be this principal. Null for an unknown one.
  [[nodiscard]] const std::string* secret_of(std::string_view principal) const;
  // Compares in constant time.
  [[nodiscard]] bool accepts(const Credential& credential) const;
  // The Authorization header that stands for this principal at the master. Empty if there is none.
  [[nodiscard]] std::string authorization(std::string_view principal) const;
  // The proxy's own, for the operator API.
  [[nodiscard]] const std::optional<Credential>& operator_credential() const { return operator_; }

 private:
  std::optional<Credentials> accepted_;
  std::optional<Credentials> for_master_;
  std::optional<Credential> operator_;
};

// Compares digests, so that the time tells neither the secret's bytes nor its length.
[[nodiscard]] bool same_secret(std::string_view given, std::string_view wanted);

// The value of an Authorization header, and back. Nothing for what a master would not read as Basic.
[[nodiscard]] std::string basic_authorization(const Credential& credential);
[[nodiscard]] std::optional<Credential> read_basic_authorization(std::string_view header);

}  // namespace mpp
