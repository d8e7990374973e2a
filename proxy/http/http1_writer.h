#pragma once

// Appends HTTP/1.1 messages to a string. The framing is always our own.

#include <initializer_list>
#include <string>
#include <string_view>

#include "proxy/http/message.h"

namespace mpp::http {

// What a request asked of its answer.
struct AnswerStyle {
  bool http10 = false;
  bool keep_alive = true;
  bool head_only = false;
};

// Whatever could break the request line is percent-encoded.
void append_request(std::string& out, const Request& request, std::string_view default_host);
void append_response(std::string& out, const Response& response, AnswerStyle style);

// HTTP/1.0 has no chunks: there a stream is the bare bytes, and ends with the connection.
void append_stream_head(std::string& out, int status, const Headers& headers, AnswerStyle style);
void append_chunk(std::string& out, std::initializer_list<std::string_view> parts, AnswerStyle style);
void append_stream_end(std::string& out, AnswerStyle style);

}  // namespace mpp::http
