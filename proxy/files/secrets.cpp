#include "proxy/files/secrets.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "config/problem.h"
#include "policy/text/by_name.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

constexpr std::string_view kBasicScheme = "Basic ";

auto secret_digest(std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return digest;
}

}  // namespace

Secrets::Secrets(Credentials accepted, std::optional<Credentials> for_master)
    : accepted_(std::move(accepted)), for_master_(std::move(for_master)) {}

Secrets Secrets::load(const config::Config& config) {
  Secrets secrets;
  if (const auto& file = config.credentials_file; !file.empty()) {
    secrets.accepted_ = config::or_throw(load_credentials(file));
  }
  if (const auto& file = config.master.framework_credentials_file; !file.empty()) {
    secrets.for_master_ = config::or_throw(load_credentials(file));
  }
  if (const auto& file = config.master.operator_credential_file; !file.empty()) {
    secrets.operator_ = config::or_throw(load_credential(file));
  }
  return secrets;
}

const std::string* Secrets::secret_of(std::string_view principal) const {
  return accepted_ ? find_in(*accepted_, principal) : nullptr;
}

bool Secrets::accepts(const Credential& credential) const {
  // An unknown principal takes as long as a known one.
  const std::string* secret = secret_of(credential.principal);
  return same_secret(credential.secret, secret ? std::string_view(*secret) : "") && secret != nullptr;
}

bool same_secret(std::string_view given, std::string_view wanted) {
  return CRYPTO_memcmp(secret_digest(given).data(), secret_digest(wanted).data(), SHA256_DIGEST_LENGTH) == 0;
}

std::string Secrets::authorization(std::string_view principal) const {
  const auto& table = for_master_ ? for_master_ : accepted_;
  if (!table) return {};
  const auto found = table->find(principal);
  return found == table->end() ? std::string() : basic_authorization({found->first, found->second});
}

std::string basic_authorization(const Credential& credential) {
  return std::string(kBasicScheme) + absl::Base64Escape(credential.principal + ':' + credential.secret);
}

std::optional<Credential> read_basic_authorization(std::string_view header) {
  if (!header.starts_with(kBasicScheme)) return std::nullopt;
  header.remove_prefix(kBasicScheme.size());
  if (header.find(' ') != std::string_view::npos) return std::nullopt;
  wire::Scratch decoded;
  if (!wire::parse_base64(header, decoded)) return std::nullopt;
  const std::string pair(decoded.view());
  if (std::ranges::count(pair, ':') != 1) return std::nullopt;
  const std::size_t colon = pair.find(':');
  return Credential{pair.substr(0, colon), pair.substr(colon + 1)};
}

}  // namespace mpp
