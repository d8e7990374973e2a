#pragma once

#include <string_view>

#include "config/config.h"

namespace mpp::http {

// The server reads header_bytes, body_bytes, connections, http2_streams, http2_resets and
// request_time. The defaults stand in that struct.
using Limits = config::Limits;

// The words by which a Server reports a breach.
namespace breach {
inline constexpr std::string_view kHeaderBytes = "header_bytes";          // 431
inline constexpr std::string_view kBodyBytes = "body_bytes";              // 413
inline constexpr std::string_view kBodyMemory = "body_memory";            // 503; see BodyBudget
inline constexpr std::string_view kRequestTime = "request_time";          // 408
inline constexpr std::string_view kConnections = "connections";           // 503
inline constexpr std::string_view kFileDescriptors = "file_descriptors";  // 503
inline constexpr std::string_view kHttp2Streams = "http2_streams";        // REFUSED_STREAM or GOAWAY
inline constexpr std::string_view kHttp2Resets = "http2_resets";          // GOAWAY
inline constexpr std::string_view kMalformed = "malformed_http";          // 400, 415, 501 or GOAWAY
inline constexpr std::string_view kTlsHandshake = "tls_handshake";

// Whether the server lacked room, so that a faultless request may have been refused.
[[nodiscard]] constexpr bool is_overload(std::string_view word) {
  return word == kConnections || word == kFileDescriptors || word == kBodyMemory;
}
}  // namespace breach

}  // namespace mpp::http
