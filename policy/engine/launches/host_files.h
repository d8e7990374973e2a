#pragma once

// Every way in which a task or an executor names a file of the host, or covers one.

#include "policy/engine/launches/facts.h"
#include "policy/engine/launches/part.h"

namespace mpp {

void read_volume(const mesos::Volume& volume, const Part& part, PartFacts& facts);
void read_uri(const mesos::CommandInfo::URI& uri, PartFacts& facts);
// Those in `facts.parameters`.
void read_parameter_paths(PartFacts& facts);

}  // namespace mpp
