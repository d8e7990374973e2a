#pragma once

// What HTTP/1.1 and HTTP/2, and the server and the client, do alike to a message that arrives.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "policy/job.h"
#include "proxy/http/message.h"

namespace mpp::http {

inline constexpr std::size_t kBestGzipRatio = 1032;

// Why a message is not accepted. The text holds nothing that the peer sent.
struct MessageError {
  int status = 400;
  std::string_view word;  // one of those in `breach`
  std::string text;

  [[nodiscard]] static MessageError malformed(std::string_view what, int status = 400);
  [[nodiscard]] static MessageError head_too_large(std::size_t limit);
  [[nodiscard]] static MessageError body_too_large(std::size_t limit);
  [[nodiscard]] static MessageError too_many_bodies();
  [[nodiscard]] static MessageError too_slow();

  [[nodiscard]] Response response() const { return text_response(status, text + "\n"); }
};

// Sets path and query, and Host too if the target is absolute.
[[nodiscard]] std::optional<MessageError> set_target(Request& request, std::string_view target);

// Undoes and removes Content-Encoding. No memory is taken for a body that would pass `limit`.
Job decode_body(Headers& headers, std::string& body, std::size_t limit, std::optional<MessageError>& error);
// The same in one piece.
[[nodiscard]] std::optional<MessageError> decode_body(Headers& headers, std::string& body, std::size_t limit);

// The least that a body says it inflates to. It costs nothing to ask, and 0 is no answer.
[[nodiscard]] std::size_t declared_size(std::string_view gzip);

// Whether a response with this status may have a body.
[[nodiscard]] constexpr bool has_body(int status) { return status >= 200 && status != 204 && status != 304; }

}  // namespace mpp::http
