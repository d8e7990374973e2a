#pragma once

// Requests and responses, the same for HTTP/1.1 and HTTP/2, for the server and the client.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proxy/net/address.h"

namespace mpp::http {

// Header fields, in order. Names match in any case.
//
// No text can break out of its field: control characters in a value become spaces, and a field whose
// name is no token is dropped. So are the fields about framing and the connection (Content-Length,
// Transfer-Encoding, Connection and the like), which only the codecs read and write.
class Headers {
 public:
  using Field = std::pair<std::string_view, std::string_view>;

  Headers() = default;
  Headers(std::initializer_list<Field> fields);

  void add(std::string_view name, std::string_view value);
  void set(std::string_view name, std::string_view value);
  void remove(std::string_view name);

  // Of a repeated field the last counts, as in Mesos. The view lasts until the next change.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  // Empty if it is absent.
  [[nodiscard]] std::string_view get(std::string_view name) const { return find(name).value_or(""); }
  [[nodiscard]] bool has(std::string_view name) const { return find(name).has_value(); }
  [[nodiscard]] std::vector<Field> fields() const;

  // "Name: value\r\n" for each field, which is also how they are kept.
  [[nodiscard]] const std::string& lines() const { return lines_; }

 private:
  std::string lines_;
  // By a hash of the name: one more than the start of the last line that has such a name, or zero.
  std::array<std::uint32_t, 32> last_{};
};

// What is known of the connection that a request came on. All its requests share one.
struct Peer {
  net::Address address;
  net::Address local;    // where the client reached us; never a wildcard
  std::string listener;  // the name given to Server::listen
  bool tls = false;
  std::vector<std::string> certificate_names;  // of a verified client certificate
  // The handler sets it for a client that sends without waiting for answers. See
  // Server::end_one_way_connections.
  mutable bool one_way = false;
};

struct Request {
  std::string method = "GET";
  std::string path = "/";  // as on the wire: not percent-decoded
  std::string query;       // after the "?", not decoded
  Headers headers;         // HTTP/2's :authority, and the host of an absolute target, appear as Host
  std::string body;        // whole, and inflated
  std::shared_ptr<const Peer> peer;  // set by the server; the client ignores it
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// As text/plain, with `text` for the whole body.
[[nodiscard]] Response text_response(int status, std::string text);
[[nodiscard]] std::string_view reason_phrase(int status);

[[nodiscard]] bool equal_ignoring_case(std::string_view a, std::string_view b);

// A "%" without two hex digits stays as it is.
[[nodiscard]] std::string percent_decode(std::string_view text);
// Escapes all but letters, digits, "-._~" and the characters of `keep`.
[[nodiscard]] std::string percent_encode(std::string_view text, std::string_view keep = "");
// The decoded value of the last `name` in a query string.
[[nodiscard]] std::optional<std::string> query_parameter(std::string_view query, std::string_view name);

}  // namespace mpp::http
