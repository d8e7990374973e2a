
#include <algorithm>
#include <set>

#include "config/sections.h"
#include "policy/analysis/doubts.h"
#include "policy/rules/capabilities.h"
#include "policy/rules/images.h"
#include "policy/rules/paths.h"
#include "policy/rules/users.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

std::string read_image_name(Reader& reader, const Node& node, bool glob) {
  std::string name = reader.text(node);
  if (!name.empty() && !is_image_name(glob ? with_sample_for_wildcards(name) : name)) {
    reader.fail(node, words::quote(name) + " is not a valid image name" +
                          (name.find("://") == std::string::npos ? "" : "; leave the scheme out"));
  }
  return name;
}

std::string folder_doubt(const std::string& glob) {
  return words::quote(glob) + " must match the whole name of an image; for all below it, write " +
         words::quote(glob + (glob.ends_with('/') ? "*" : "/*"));
}

void read_allowed_images(Reader& reader, const Node& node, ContainerRule& rule) {
  const std::vector<const Node*> items = reader.some_values(node);
  std::set<std::string> tagged;
  for (const Node* item : items) {
    const std::size_t colon = item->text.rfind(':');
    if (colon != std::string::npos) tagged.insert(item->text.substr(0, colon));
  }
  for (const Node* item : items) {
    const std::string& glob = *rule.add_allowed_images() = read_image_name(reader, *item, true);
    reader.warn(*item, glob_doubt(glob));
    if (glob == kNoImage || glob.find_first_of("*?@") != std::string::npos) continue;
    const std::size_t slash = glob.rfind('/');
    const bool registry =
        slash == std::string::npos && glob.substr(0, glob.find(':')).find('.') != std::string::npos;
    if (registry || glob.ends_with('/')) {
      reader.warn(*item, folder_doubt(glob));
    } else if (glob.find(':', slash + 1) == std::string::npos && !tagged.contains(glob)) {
      reader.warn(*item, words::quote(glob) + " allows the image only without a tag; add " +
                             words::quote(glob + ":*"));
    }
  }
}

void read_denied_images(Reader& reader, const Node& node, ContainerRule& rule) {
  for (const Node* item : reader.values(node)) {
    const std::string& glob = *rule.add_denied_images() = read_image_name(reader, *item, true);
    reader.warn(*item, glob_doubt(glob));
    const bool is_folder =
        glob.ends_with('/') || (is_registry(glob) && glob.find_first_of("*?:@") == std::string::npos);
    if (glob == kNoImage) {
      reader.fail(*item, "to refuse a task with no image, leave 'none' out of 'allowed_images'");
    } else if (glob == "latest") {
      reader.warn(*item, "this names an image 'latest'; for that tag of any image, write '*:latest'");
    } else if (is_folder) {
      reader.warn(*item, folder_doubt(glob));
    }
  }
}

void read_capabilities(Reader& reader, const Node& node, ContainerRule& rule) {
  std::vector<std::string> known;
  const auto& all = *mesos::CapabilityInfo::Capability_descriptor();
  for (int i = 1; i < all.value_count(); ++i) known.emplace_back(all.value(i)->name());  // after UNKNOWN
  for (const Node* item : reader.values(node)) {
    const std::string& name = *rule.add_allowed_capabilities() = normal_capability(reader.text(*item));
    if (name == "ALL") {
      reader.fail(*item, "all capabilities make a container privileged; name each that tasks need");
    } else if (!name.empty() && std::ranges::count(known, name) == 0) {
      reader.fail(*item, words::quote(item->text) + " is not a Linux capability, such as NET_BIND_SERVICE" +
                             did_you_mean(name, known));
    }
  }
}

void read_forbidden(Reader& reader, const Node& node, ContainerRule& rule) {
  for (const Node* item : reader.values(node)) {
    const std::string word = reader.choice(*item, {"privileged", "root", "host_network"});
    if (word == "privileged") rule.set_forbid_privileged(true);
    if (word == "root") rule.set_forbid_root(true);
    if (word == "host_network") rule.set_forbid_host_network(true);
  }
}

void read_host_paths(Reader& reader, const Node& node, ContainerRule::HostPaths& paths) {
  for (const Node* item : reader.values(node)) {
    std::string glob = reader.text(*item);
    const bool read_only = glob.ends_with(":ro");
    if (read_only || glob.ends_with(":rw")) glob.resize(glob.size() - 3);
    if (item->text.empty()) continue;
    if (!glob.starts_with('/')) {
      reader.fail(*item, "a host path starts with '/', as in '/data/*'");
    } else if (glob.find(':') != std::string::npos) {
      reader.fail(*item, "only ':ro' may follow a host path; where a task mounts it is the task's choice");
    } else if ((glob + '/').find("/../") != std::string::npos) {
      reader.fail(*item, "write the host path without '..'");
    } else if (glob.find_first_of("[{") != std::string::npos) {
      reader.fail(*item,
                  "a glob has only * and ?, and no placeholders; list each path, or put ? where the path has "
                  "a bracket");
    }
    if (glob.size() > 1 && glob.ends_with('/')) {
      reader.warn(*item, words::quote(glob) + " allows that folder alone; for all below it too, write " +
                             words::quote(glob + '*'));
    }
    reader.warn(*item, glob_doubt(glob.substr(glob.starts_with('/') ? 1 : 0)));
    *(read_only ? paths.add_readable() : paths.add_writable()) = normal_path(glob);
  }
}

void read_parameter_globs(Reader& reader, const Node& node,
                          google::protobuf::RepeatedPtrField<std::string>& globs) {
  for (const Node* item : reader.values(node)) {
    const std::string& glob = *globs.Add() = reader.text(*item);
    if (glob.starts_with('-') || glob.find_first_of("= ") != std::string::npos) {
      reader.fail(*item,
                  "this takes the key of a Docker parameter, such as 'log-driver', with no dashes "
                  "before it and no value");
    } else if (glob.find('_') != std::string::npos) {
      reader.warn(*item, "Docker's parameters have '-' where Compose's keys have '_', as in 'shm-size'");
    }
    reader.warn(*item, glob_doubt(glob));
  }
}

void read_mirrors(Reader& reader, const Node& node, ContainerRule& rule) {
  for (const Node::Entry& entry : reader.entries(node)) {
    const std::string registry = normal_registry(reader.text(*entry.key));
    std::string mirror = reader.text(*entry.value);
    if (mirror.ends_with('/')) mirror.pop_back();
    const std::size_t slash = mirror.find('/');
    if (!is_image_name(registry) || !is_registry(registry)) {
      reader.fail(*entry.key, words::quote(entry.key->text) + " is not a registry, such as 'docker.io'");
    } else if (!is_image_name(mirror) || !is_registry(mirror.substr(0, slash)) ||
               mirror.find_first_of(":@", slash) != std::string::npos) {
      reader.fail(*entry.value,
                  "a mirror is a registry with an optional path, such as 'registry.example.com/hub'");
    } else if (!rule.mutable_mirrors()->insert({registry, mirror}).second) {
      reader.fail(*entry.key, "the registry " + words::quote(registry) + " has a mirror already");
    }
  }
}

void read_container_user(Reader& reader, const Node& node, ContainerRule& rule) {
  rule.set_user(reader.text(node));
  if (rule.user().empty()) return;
  if (rule.user().find_first_of("*?,") != std::string::npos)
    reader.warn(node,
                "'user' names the one user that tasks run as; to choose frameworks by theirs, use 'match'");
  const bool to_mesos = rule.has_containerizer() && rule.containerizer() == mesos::ContainerInfo::MESOS;
  if (rule.forbid_root() && may_be_root(rule.user())) {
    reader.fail(node, "'user' cannot be root beside 'forbid: [root]'");
  } else if ((to_mesos || rule.forbid_root()) && !is_user_name(rule.user())) {
    reader.fail(node, (to_mesos ? "the Mesos containerizer" : "an agent") +
                          (" takes a user's name, not " + words::quote(rule.user())));
  }
}

// The keys that rules and guards both have.
Fields shared_container_fields(Reader& reader, ContainerRule& rule) {
  return {
      {"forbid", [&](const Node& value) { read_forbidden(reader, value, rule); }},
      {"user", [&](const Node& value) { read_container_user(reader, value, rule); }},
      {"allow_root_checks", [&](const Node& value) { rule.set_allow_root_checks(reader.flag(value)); }},
      {"allowed_host_paths",
       [&](const Node& value) { read_host_paths(reader, value, *rule.mutable_allowed_host_paths()); }},
      {"allowed_parameters",
       [&](const Node& value) { read_parameter_globs(reader, value, *rule.mutable_allowed_parameters()); }},
      {"allowed_capabilities", [&](const Node& value) { read_capabilities(reader, value, rule); }},
      {"denied_images", [&](const Node& value) { read_denied_images(reader, value, rule); }},
      {"allowed_images", [&](const Node& value) { read_allowed_images(reader, value, rule); }},
      {"mirrors", [&](const Node& value) { read_mirrors(reader, value, rule); }}};
}

}  // namespace

ContainerRule read_rule_container(Reader& reader, const Node& node) {
  ContainerRule rule;
  const auto containerizer = [&](const Node& value) {
    const bool docker = reader.choice(value, {"mesos", "docker"}) == "docker";
    rule.set_containerizer(docker ? mesos::ContainerInfo::DOCKER : mesos::ContainerInfo::MESOS);
  };
  const auto image = [&](const Node& value) {
    rule.set_image(read_image_name(reader, value, false));
    if (rule.image() == kNoImage || rule.image() == "false")
      reader.warn(value,
                  "this names an image " + words::quote(rule.image()) + "; leave the key out for no image");
    if (is_image_name(rule.image()) &&
        !image_allowed(rule, mirrored(rule.mirrors(), rule.image()).value_or(rule.image()))) {
      reader.fail(value,
                  "image " + words::quote(rule.image()) + " is not among the rule's own allowed_images");
    } else if (is_image_name(rule.image()) && denying_glob(rule, rule.image())) {
      reader.fail(value, "image " + words::quote(rule.image()) + " is among the rule's own denied_images");
    }
  };
  reader.fields(
      node,
      joined(
          joined({{"containerizer", containerizer}}, shared_container_fields(reader, rule)),
          {{"image", image},
           {"bridge_network", [&](const Node& value) { rule.set_bridge_network(reader.text(value)); }},
           {"assume_entrypoint", [&](const Node& value) { rule.set_assume_entrypoint(reader.flag(value)); }},
           {"ignore_parameters", [&](const Node& value) {
              read_parameter_globs(reader, value, *rule.mutable_ignore_parameters());
            }}}));
  return rule;
}

ContainerRule read_guard_container(Reader& reader, const Node& node) {
  ContainerRule rule;
  const std::size_t problems = reader.problem_count();
  reader.fields(node, shared_container_fields(reader, rule));
  if (rule.has_user() && !rule.forbid_root() && problems == reader.problem_count()) {
    reader.fail(*node.find("user"), "a guard's 'user' replaces root, so it needs 'forbid: [root]' beside it");
  }
  return rule;
}

}  // namespace mpp::config
