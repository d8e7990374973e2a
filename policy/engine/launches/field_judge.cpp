#include "policy/engine/launches/field_judge.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "policy/engine/launches/host_files.h"
#include "policy/engine/launches/variables.h"
#include "policy/rules/paths.h"
#include "policy/text/shell.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

class FieldJudge {
 public:
  FieldJudge(const Part& part, PartFacts& facts) : part_(part), facts_(facts) {}

  void judge(const FoundField& found) {
    const FieldRow* row = field_row(found.field);
    if (!row) return;
    switch (row->kind) {
      case ReadAs::kUser:
      case ReadAs::kFlag:
        if (words::lower(words::trim(*found.text)).starts_with("file://"))
          add_way_to_root(found, *row, "would read that file");
        return;
      case ReadAs::kWord:
        if (!std::ranges::all_of(*found.text, absl::ascii_isalnum))
          add_way_to_root(found, *row, "would take it for more than one word");
        return;
      case ReadAs::kQuoted:
        if (escapes_double_quotes(*found.text))
          add_way_to_root(found, *row, "may run a part of it as a command");
        return;
      case ReadAs::kCheckCommand:
        return check_command(as<mesos::CommandInfo>(found));
      case ReadAs::kFileName:
        if (climbs_out(*found.text)) add_way_to_root(found, *row, "would look it up outside its own folder");
        return;
      case ReadAs::kNamespace:
        if (!part_.is_nested) right(found, *row, ", which shares the host's namespace");
        return;
      case ReadAs::kRight:
        return right(found, *row, "");
      case ReadAs::kCapabilities:
        return capabilities(found);
      case ReadAs::kRlimit:
        return rlimit(as<mesos::RLimitInfo::RLimit>(found));
      case ReadAs::kVariable:
        return variable(as<mesos::Environment::Variable>(found));
      case ReadAs::kUri:
        return read_uri(as<mesos::CommandInfo::URI>(found), facts_);
      case ReadAs::kVolume:
        return read_volume(as<mesos::Volume>(found), part_, facts_);
      case ReadAs::kImage:
        return found.text ? docker_image(*found.text) : mesos_image(found);
      case ReadAs::kData:
      case ReadAs::kValidated:
      case ReadAs::kFields:
      case ReadAs::kPart:
      case ReadAs::kNetwork:
      case ReadAs::kDockerOption:
      case ReadAs::kSize:
        return;
    }
  }

 private:
  template <typename Message>
  static const Message& as(const FoundField& found) {
    return dynamic_cast<const Message&>(*found.message);
  }

  void add_way_to_root(const FoundField& found, const FieldRow& row, const char* effect) {
    facts_.ways_to_root.push_back(found.path() + " is " + words::quote(*found.text) + ", and " +
                                  root_program_name(row.readers) + ", which is root, " + effect);
  }

  // Such an agent runs `docker exec NAME sh -c " VALUE "`, or without a shell the bare words.
  void check_command(const mesos::CommandInfo& command) {
    if (!part_.agent_quotes_nothing || !is_docker(part_.container)) return;
    const bool stays_inside = command.shell()
                                  ? !escapes_double_quotes(command.value())
                                  : is_plain_to_a_shell(command.value()) &&
                                        std::ranges::all_of(command.arguments(), is_plain_to_a_shell);
    if (stays_inside) return;
    facts_.ways_to_root.emplace_back(
        "an agent before Mesos 1.6 would run a part of its health_check as root on the host (use a shell "
        "command with a backslash before each double quote, backtick and dollar sign)");
  }

  void right(const FoundField& found, const FieldRow& row, const char* effect) {
    const google::protobuf::Reflection& reflection = *found.owner.GetReflection();
    const bool has_it = found.field.enum_type()
                            ? reflection.GetEnum(found.owner, &found.field)->name() == row.value
                            : reflection.GetBool(found.owner, &found.field);
    if (has_it) facts_.privileges.push_back({found.path().append(" is ").append(row.value).append(effect)});
  }

  void capabilities(const FoundField& found) {
    const auto& held = as<mesos::CapabilityInfo>(found);
    for (int i = 0; i < held.capabilities_size(); ++i) {
      const std::string& name = mesos::CapabilityInfo::Capability_Name(held.capabilities(i));
      facts_.privileges.push_back({name + " in " + found.path(), "", name});
    }
  }

  // These two let a task run ahead of the agent and of every other task. Without values there is no limit.
  void rlimit(const mesos::RLimitInfo::RLimit& limit) {
    using RLimit = mesos::RLimitInfo::RLimit;
    if (limit.type() != RLimit::RLMT_RTPRIO && limit.type() != RLimit::RLMT_NICE) return;
    if (limit.has_hard() && limit.hard() == 0 && limit.soft() == 0) return;
    facts_.privileges.push_back(
        {"rlimit_info has " + RLimit::Type_Name(limit.type()) + ", which raises its priority"});
  }

  // `set_env` has replaced every variable of its names.
  bool is_set_by_policy(std::string_view name) const {
    return std::ranges::any_of(part_.entries, [&](const EntryInForce& in_force) {
      return std::ranges::count(in_force.entry->tasks.set_env, name, &Settings::value_type::first) > 0;
    });
  }

  void variable(const mesos::Environment::Variable& given) {
    const RootPrograms program = program_steered_by(given, part_.given_variables);
    const std::string_view name = variable_name(given.name());
    if (program == root_program::kNone || is_set_by_policy(name)) return;
    if (words::lower(name) == "no_proxy") return;  // it stays beside a proxy that could not be moved
    const char* cure = program == root_program::kAgent ? "give it only a size, or options of rotation"
                       : is_docker(part_.container)
                           ? "its secret cannot become a Docker parameter, which the master shows to "
                             "everybody, so give it another name"
                           : "set it in the command or in the image";
    facts_.ways_to_root.push_back("the variable " + words::quote(name) + " also reaches " +
                                  root_program_name(program) + ", which is root on the host (" + cure + ")");
  }

  void docker_image(const std::string& name) {
    facts_.images.push_back({"image", name});
    if (name.starts_with('-'))
      facts_.unreadable.push_back("docker.image " + words::quote(name) + " is not a valid image name");
  }

  void mesos_image(const FoundField& found) {
    const auto& image = as<mesos::Image>(found);
    const auto* volume = dynamic_cast<const mesos::Volume*>(&found.owner);
    NamedImage& named = facts_.images.emplace_back(
        NamedImage{volume ? "volume " + words::quote(volume->container_path()) + ": image" : "image",
                   image.docker().name()});
    if (image.type() != mesos::Image::DOCKER || image.has_appc()) {
      named.doubt = "is an APPC image";
    } else if (!image.unknown_fields().empty() || !image.docker().unknown_fields().empty()) {
      named.doubt = "has a field that the proxy does not know";
    }
  }

  const Part& part_;
  PartFacts& facts_;
};

}  // namespace

void judge_fields(const google::protobuf::Message& message, const std::string& name, const Part& part,
                  PartFacts& facts) {
  FieldJudge judge(part, facts);
  find_odd_fields(message, name, facts.odd_fields, [&](const FoundField& found) { judge.judge(found); });
}

}  // namespace mpp
