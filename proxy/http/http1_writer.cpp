#include "proxy/http/http1_writer.h"

#include <algorithm>
#include <charconv>

#include "proxy/http/decoding.h"

namespace mpp::http {
namespace {

using namespace std::string_view_literals;  // a plain literal is measured each time that it is appended

constexpr std::size_t kHttp1FramingBytes = 128;  // the first line and the fields that are added here

// One allocation for a message, with the doubling that keeps a long queue linear.
void make_room(std::string& out, std::size_t bytes) {
  const std::size_t needed = out.size() + bytes + kHttp1FramingBytes;
  if (needed > out.capacity()) out.reserve(std::max(needed, 2 * out.capacity()));
}

void append_digits(std::string& out, std::size_t number, int base = 10) {
  char digits[20];
  out.append(std::string_view(digits, std::to_chars(digits, digits + sizeof digits, number, base).ptr));
}

void append_visible(std::string& out, std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; })) {
    out.append(text);
  } else {
    out.append(percent_encode(text, "!$%&'()*+,/:;=?@[]"));
  }
}

void append_content_length(std::string& out, std::size_t length) {
  append_digits(out.append("Content-Length: "sv), length);
  out.append("\r\n"sv);
}

void append_status_and_fields(std::string& out, int status, const Headers& headers, AnswerStyle style) {
  append_digits(out.append("HTTP/1.1 "sv), static_cast<std::size_t>(status));
  out.append(" "sv).append(reason_phrase(status)).append("\r\n"sv).append(headers.lines());
  if (!style.keep_alive) out.append("Connection: close\r\n"sv);
  if (style.keep_alive && style.http10) out.append("Connection: keep-alive\r\n"sv);
}

}  // namespace

void append_request(std::string& out, const Request& request, std::string_view default_host) {
  make_room(out, request.path.size() + request.headers.lines().size() + request.body.size());
  append_visible(out, request.method);
  append_visible(out.append(" "sv), request.path);
  if (!request.query.empty()) append_visible(out.append("?"sv), request.query);
  out.append(" HTTP/1.1\r\n"sv);
  if (!request.headers.has("Host")) {
    append_visible(out.append("Host: "sv), default_host);
    out.append("\r\n"sv);
  }
  out.append(request.headers.lines());
  if (!request.body.empty() || request.method != "GET") append_content_length(out, request.body.size());
  out.append("\r\n"sv).append(request.body);
}

void append_response(std::string& out, const Response& response, AnswerStyle style) {
  make_room(out, response.headers.lines().size() + response.body.size());
  append_status_and_fields(out, response.status, response.headers, style);
  if (has_body(response.status)) append_content_length(out, response.body.size());
  out.append("\r\n"sv);
  if (has_body(response.status) && !style.head_only) out.append(response.body);
}

void append_stream_head(std::string& out, int status, const Headers& headers, AnswerStyle style) {
  append_status_and_fields(out, status, headers, style);
  out.append(style.http10 ? "\r\n" : "Transfer-Encoding: chunked\r\n\r\n");
}

void append_chunk(std::string& out, std::initializer_list<std::string_view> parts, AnswerStyle style) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  if (size == 0 || style.head_only) return;
  make_room(out, size);
  if (!style.http10) {
    append_digits(out, size, 16);
    out.append("\r\n"sv);
  }
  for (const std::string_view part : parts) out.append(part);
  if (!style.http10) out.append("\r\n"sv);
}

void append_stream_end(std::string& out, AnswerStyle style) {
  if (!style.http10 && !style.head_only) out.append("0\r\n\r\n"sv);
}

}  // namespace mpp::http
