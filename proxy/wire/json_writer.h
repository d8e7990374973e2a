#pragma once

#include <string_view>

#include "proxy/wire/bytes.h"
#include "proxy/wire/schema.h"

namespace mpp::wire {

// Appends the JSON for `wire`, which a generated serialiser made from a message of this schema.
void wire_to_json(std::string_view wire, const Schema& schema, Scratch& out);

}  // namespace mpp::wire
