#include "policy/engine/launches/host_files.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "policy/engine/launches/docker_parameters.h"
#include "policy/rules/paths.h"
#include "policy/text/shell.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr std::string_view kTypesOfOneDevice[] = {"", "none", "bind", "btrfs", "ext2", "ext3", "ext4", "xfs"};

class HostFileReader {
 public:
  explicit HostFileReader(PartFacts& facts) : facts_(facts) {}

  void read_volume(const mesos::Volume& volume, const mesos::ContainerInfo& container) {
    const bool writes = volume.mode() != mesos::Volume::RO;
    const mesos::Volume::Source& source = volume.source();
    const std::string name = "volume " + words::quote(volume.container_path());
    must_stay_inside("container_path", volume.container_path());
    // Mesos joins them with colons for Docker.
    if (is_docker(container) &&
        (volume.host_path() + source.docker_volume().name() + volume.container_path()).find(':') !=
            std::string::npos) {
      return cannot_place(name + ", with a colon in a path,");
    }
    if (container.docker().has_volume_driver()) {
      add_volume_name(name + ": host_path", volume.host_path(), writes);
    } else {
      add_path(name + ": host_path", volume.host_path(), writes);
    }
    add_path(name + ": host_path", source.host_path().path(), writes);
    must_stay_inside(name + ": sandbox_path", source.sandbox_path().path());
    add_volume_name(name + ": docker_volume.name", source.docker_volume().name(), writes);

    DriverOptions options;
    for (const auto& option : source.docker_volume().driver_options().parameter()) {
      auto [key, value] = docker_option(option);
      options.emplace_back(std::move(key), std::move(value));
    }
    const auto& context = source.csi_volume().static_provisioning().volume_context();
    for (const auto& [key, value] : std::map<std::string, std::string>(context.begin(), context.end()))
      options.emplace_back(key, value);
    read_driver_options(name, options, writes);
  }

  void read_parameter(const std::string& key, const std::string& value) {
    const std::string source = parameter_text(key);
    if (key == "volume") {
      read_mount(source, parse_docker_volume(value));
    } else if (key == "mount") {
      read_mount(source, parse_docker_mount(value));
    } else if (key == "env-file" || key == "label-file" || key == "cidfile") {
      add_client_path(source, value, key == "cidfile");
    } else if (key == "device" && value.starts_with('/')) {
      add_path(source, value.substr(0, value.find(':')), !value.ends_with(":r"));
    } else if (key == "security-opt" && (value.starts_with("seccomp=") || value.starts_with("seccomp:"))) {
      const std::string profile = value.substr(value.find_first_of("=:") + 1);
      if (profile != "unconfined" && profile != "builtin") add_client_path(source, profile, false);
    } else if (key == "use-api-socket" && !is_docker_false(value)) {
      add_path(source, "/var/run/docker.sock", true);
    } else if (key == "log-opt" && log_option_names_a_file(value)) {
      const std::string file = value.substr(value.find('=') + 1);
      const std::size_t scheme = file.find("://");
      const std::string path = scheme == std::string::npos ? file : file.substr(scheme + 3);
      // A URL's path is decoded, and a relative one starts where the daemon does.
      const bool plain = path.starts_with('/') && path.find('%') == std::string::npos;
      plain ? add_path(source, path, scheme != std::string::npos) : cannot_place(source);
    } else if (key == "volumes-from" || key == "rootfs") {
      cannot_place(source);
    }
    if (key == "rootfs") add_unnamed_image(source);
  }

  // The fetcher copies what has no scheme or starts with "file://", and hands schemes that it does not
  // know to Hadoop, which reads local files too. A remote URI may hold credentials, and is never shown.
  void read_uri(const mesos::CommandInfo::URI& uri) {
    must_stay_inside("output_file", uri.output_file());
    std::string_view path = uri.value();
    path.remove_prefix(std::min(path.find_first_not_of(words::kSpace), path.size()));
    const std::size_t end = path.find("://");
    const std::string scheme = words::lower(path.substr(0, end == std::string_view::npos ? 0 : end));
    if (scheme == "file") {
      path.remove_prefix(end + 3);
    } else if (!scheme.empty() && scheme.find('/') == std::string::npos && !scheme.starts_with("file:")) {
      return;
    }
    if (path.starts_with("localhost/")) path.remove_prefix(path.find('/'));
    path.starts_with('/') ? add_path("URI", path, false)
                          : cannot_place("the relative URI " + words::quote(path));
  }

 private:
  void add_unnamed_image(const std::string& source) {
    facts_.images.push_back({source, "", "brings in an image"});
  }

  void cannot_place(const std::string& source) { facts_.host_paths.push_back({source}); }

  void must_stay_inside(const std::string& source, std::string_view path) {
    if (climbs_out(path)) cannot_place(source + ' ' + words::quote(path));
  }

  // A relative one lies in the sandbox.
  void add_path(const std::string& source, std::string_view path, bool writes) {
    if (!path.starts_with('/')) return must_stay_inside(source, path);
    facts_.host_paths.push_back({source, normal_path(path), writes});
  }

  // Docker's client starts in a task's sandbox, but for an executor wherever the agent was started.
  void add_client_path(const std::string& source, std::string_view path, bool writes) {
    if (!path.starts_with('/') && !facts_.is_task) return cannot_place(source + ' ' + words::quote(path));
    add_path(source, path, writes);
  }

  void add_volume_name(const std::string& source, std::string_view name, bool writes) {
    if (name.starts_with('.')) return add_client_path(source, name, writes);
    add_path(source, name, writes);
  }

  // Docker's own driver hands `type`, `device` and `o` to mount(2). Of another driver nothing is known,
  // so whatever looks like a path is taken for one.
  void read_driver_options(const std::string& source, const DriverOptions& options, bool writes) {
    bool remote = false;
    bool binds = false;
    const bool has_device = std::ranges::count(options, "device", &DriverOptions::value_type::first) > 0;
    for (const auto& [key, value] : options) {
      if (key == "type") remote = value == "nfs" || value == "nfs4" || value == "cifs" || value == "tmpfs";
      // Such as overlay, proc and devtmpfs, which show more of the host than their device.
      if (key == "type" && has_device && !remote && std::ranges::count(kTypesOfOneDevice, value) == 0) {
        cannot_place(source + " option 'type' " + words::quote(value));
      }
      binds = binds || (key == "o" && value.find("bind") != std::string::npos);
    }
    for (const auto& [key, value] : options) {
      const std::string option = source + " option " + words::quote(key);
      if (key != "device") {
        read_paths_within(option, value, writes);
      } else if (binds || !remote) {
        value.starts_with('/') ? add_path(option, value, writes)
                               : cannot_place(option + ' ' + words::quote(value));
      }
    }
  }

  // As in "/a", or "lowerdir=/a:/b,upperdir=/c". The value itself may be a secret.
  void read_paths_within(const std::string& source, const std::string& text, bool writes) {
    if (text.starts_with('/')) add_path(source, text, writes);
    const bool has_bare_directory =
        text.find("dir=") != std::string::npos && text.find("dir=/") == std::string::npos;
    if (has_bare_directory || (!text.starts_with('/') && climbs_out(text))) return cannot_place(source);
    if (text.find_first_of(",:=") == std::string::npos) return;
    static const RE2 url(R"((^|[,=])[a-z][a-z0-9+.-]*://[^,:=]*)", RE2::Latin1);
    std::string paths = text;
    RE2::GlobalReplace(&paths, url, ",");
    std::ranges::replace_if(
        paths, [](char c) { return c == ':' || c == '='; }, ',');
    for (const std::string_view piece : words::split(paths, ',')) add_path(source, piece, writes);
  }

  void read_mount(const std::string& source, const std::optional<DockerMount>& mount) {
    if (!mount) return facts_.unreadable.push_back(source + " is not a mount as Docker reads it");
    must_stay_inside(source + ": target", mount->target);
    if (mount->type == DockerMount::Type::kBind) add_client_path(source, mount->source, !mount->read_only);
    if (mount->type == DockerMount::Type::kVolume) add_volume_name(source, mount->source, !mount->read_only);
    if (mount->type == DockerMount::Type::kImage) add_unnamed_image(source);
    if (mount->propagates) facts_.privileges.push_back({source + " shares its mounts with the host"});
    read_driver_options(source, mount->driver_options, !mount->read_only);
  }

  PartFacts& facts_;
};

// Whether the normal, absolute path is or holds a folder from which a setuid program takes its settings or
// its libraries, or in which it finds the socket of a service that tells it about users. /proc and /dev/fd
// have links to all of those.
bool covers_system_files(const std::string& path) {
  static const RE2 kSystem(
      "(?s)/|/run|/var(/run|/lib)?|"
      "/(etc|usr|bin|sbin|lib[^/]*|proc|dev/fd|(var/)?run/(nscd|nslcd|systemd|sudo)|"
      "var/lib/(sss|extrausers|sudo))(/.*)?",
      RE2::Latin1);
  return RE2::FullMatch(path, kSystem);
}

// Under the Mesos containerizer, root mounts a volume wherever `container_path` leads.
void read_mount_point(const mesos::Volume& volume, const Part& part, PartFacts& facts) {
  const std::string& written = volume.container_path();
  const std::string target = normal_path(written);
  // An agent goes by the source's type, whatever other fields the source has.
  const bool from_host = !volume.has_image() &&
                         (!volume.has_source() || volume.source().type() == mesos::Volume::Source::HOST_PATH);
  const std::string& host_path =
      volume.has_source() ? volume.source().host_path().path() : volume.host_path();
  const auto refuse = [&](const char* why) {
    facts.ways_to_root.push_back("volume " + words::quote(written) + why);
  };
  const auto has_dots = [](const std::string& path) {
    return std::ranges::count(words::split(path, '/'), std::string_view("..")) > 0;
  };
  // After a symbolic link such as /var/run, ".." leads elsewhere than it seems to.
  if (has_dots(written)) return refuse(" has '..' in its container_path, and may cover any file");
  if (part.agent_quotes_nothing && !is_plain_to_a_shell(written + volume.host_path()))
    return refuse(" has characters in a path that an agent before Mesos 1.6 may hand to root's shell");
  const bool absolute = target.starts_with('/');
  // The host's own files.
  if (absolute && from_host && !has_dots(host_path) && normal_path(host_path) == target) return;

  const std::string first = target.substr(0, target.find('/'));
  if (part.is_root_default_executor &&
      (absolute || first == "." || first == "containers" || first == "tasks")) {
    refuse(
        " may cover files of Mesos's default executor, which runs as root, the framework's user (mount it in "
        "the tasks, or run the framework as another user)");
  } else if (absolute && covers_system_files(target)) {
    refuse(
        " covers files that setuid programs trust (mount it on a folder of its own, outside /etc, /usr, "
        "/bin, /sbin, /lib* and /proc)");
  }
}

}  // namespace

void read_volume(const mesos::Volume& volume, const Part& part, PartFacts& facts) {
  HostFileReader(facts).read_volume(volume, part.container);
  if (!is_docker(part.container)) read_mount_point(volume, part, facts);
}

void read_uri(const mesos::CommandInfo::URI& uri, PartFacts& facts) { HostFileReader(facts).read_uri(uri); }

void read_parameter_paths(PartFacts& facts) {
  for (const auto& [key, value] : facts.parameters) HostFileReader(facts).read_parameter(key, value);
}

}  // namespace mpp
