#pragma once

// What root reads. On an agent, several programs run as root with a launch's texts in hand. The table in
// field_table.cpp has a row for every field of a launch: which of them gets it, and as what. field_judge.cpp
// has the one judgement for each kind.

#include <span>
#include <string_view>

namespace google::protobuf {
class FieldDescriptor;
}

namespace mpp {

// A set of them is the sum of its members.
using RootPrograms = unsigned;

namespace root_program {
inline constexpr RootPrograms kNone = 0;
inline constexpr RootPrograms kAgent = 1;  // with its isolators, its logger and `mesos-containerizer launch`
inline constexpr RootPrograms kFetcher = 2;
// The command, Docker or default executor, with the `sh` and `mesos-tcp-connect` that it starts.
inline constexpr RootPrograms kExecutor = 4;
inline constexpr RootPrograms kCurl = 8;     // an executor starts it for an HTTP check
inline constexpr RootPrograms kCni = 16;     // `mesos-containerizer network-cni-setup`, and the plug-ins
inline constexpr RootPrograms kDocker = 32;  // the client and the daemon
}  // namespace root_program

// Of the first in the set, as in "Mesos's executor".
[[nodiscard]] const char* root_program_name(RootPrograms programs);

enum class ReadAs {
  // These need no judgement.
  kData,       // stored or passed on, or a choice among harmless things
  kValidated,  // an id or a part of a URL, which the master refuses unless it is plain
  kFields,     // a message whose fields have rows of their own
  kPart,       // judged with the message that holds it

  // These are judged wherever they are set.
  kFlag,       // a flag of a helper of Mesos's, which reads a value that starts with "file://" from that file
  kWord,       // put unquoted into a shell script, or into an option that has separators
  kQuoted,     // put between double quotes into a shell script
  kFileName,   // looked up in a folder of root's
  kRight,      // gives a right beyond an ordinary container's, if it has the row's value
  kNamespace,  // the same, but a task of a group shares only its executor's
  kCapabilities,
  kRlimit,
  kCheckCommand,  // runs in the container, but an old agent gets it there through a script
  kVariable,
  kUri,
  kVolume,
  kImage,

  // These have defaults that count, or override each other, so they are judged for each task and executor.
  kUser,  // also a flag
  kNetwork,
  kDockerOption,
  kSize,
};

struct FieldRow {
  std::string_view message;  // its name in Mesos's package
  std::string_view fields;   // separated by spaces
  RootPrograms readers;
  ReadAs kind;
  std::string_view value = {};  // for kRight and kNamespace
};

[[nodiscard]] std::span<const FieldRow> field_rows();

// Null for a field that is no part of a launch.
[[nodiscard]] const FieldRow* field_row(const google::protobuf::FieldDescriptor& field);

}  // namespace mpp
