#pragma once

// The one judgement for each kind of field in field_table.h that is judged wherever it is set.

#include <string>

#include "policy/engine/launches/facts.h"
#include "policy/engine/launches/part.h"

namespace mpp {

// Goes through every field of `message`, which is the field `name` of the part, and adds to its facts.
void judge_fields(const google::protobuf::Message& message, const std::string& name, const Part& part,
                  PartFacts& facts);

}  // namespace mpp
