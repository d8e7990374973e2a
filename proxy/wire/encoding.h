#pragma once

#include <optional>
#include <string_view>

namespace mpp::wire {

enum class Encoding { kProtobuf, kJson };

// "application/x-protobuf" or "application/json". A stream carries the type of its records.
[[nodiscard]] std::string_view content_type(Encoding encoding);

// The encoding that a Content-Type names. As at a master, it must be exact: a charset spoils it.
[[nodiscard]] std::optional<Encoding> encoding_of(std::string_view type);

// The encoding that a master answers in, given the Accept header if there is one. JSON wins whenever
// it is allowed at all. Nothing means 406.
[[nodiscard]] std::optional<Encoding> accepted_encoding(std::optional<std::string_view> accept);

}  // namespace mpp::wire
