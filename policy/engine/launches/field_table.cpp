#include "policy/engine/launches/field_table.h"

#include <bit>
#include <string>
#include <unordered_map>

#include "policy/mesos/common.pb.h"
#include "policy/text/words.h"

namespace mpp {
namespace root_program {
namespace {

using As = ReadAs;

// It follows Mesos 1.4 to 1.11. The comments name files under its src/.
constexpr FieldRow kFieldRows[] = {
    {"Offer.Operation.Launch", "task_infos", kAgent, As::kFields},
    {"Offer.Operation.LaunchGroup", "executor task_group", kAgent, As::kFields},
    {"TaskGroupInfo", "tasks", kAgent | kExecutor, As::kFields},
    {"TaskInfo", "task_id agent_id executor resources command container", kAgent, As::kFields},
    {"TaskInfo", "health_check check kill_policy max_completion_time", kExecutor, As::kFields},
    {"TaskInfo", "labels discovery", kNone, As::kFields},
    {"TaskInfo", "name data", kNone, As::kData},
    {"TaskInfo", "limits", kAgent | kDocker, As::kSize},
    {"TaskInfo.LimitsEntry", "key value", kAgent | kDocker, As::kPart},
    {"ExecutorInfo", "executor_id framework_id resources command container", kAgent, As::kFields},
    {"ExecutorInfo", "shutdown_grace_period", kAgent, As::kFields},
    {"ExecutorInfo", "labels discovery", kNone, As::kFields},
    {"ExecutorInfo", "type name source data", kNone, As::kData},

    // Each names a folder of the sandbox's path. The master refuses slashes (common/validation.cpp), and the
    // logrotate logger puts the path into a script (slave/container_loggers/logrotate.cpp).
    {"TaskID", "value", kAgent | kExecutor, As::kQuoted},
    {"ExecutorID", "value", kAgent | kExecutor, As::kQuoted},
    {"FrameworkID", "value", kAgent | kExecutor, As::kQuoted},
    {"AgentID", "value", kAgent | kExecutor, As::kValidated},

    {"Labels", "labels", kNone, As::kFields},
    {"Label", "key value", kCni, As::kData},
    {"DiscoveryInfo", "ports labels", kNone, As::kFields},
    {"DiscoveryInfo", "visibility name environment location version", kNone, As::kData},
    {"Ports", "ports", kNone, As::kFields},
    {"Port", "labels", kNone, As::kFields},
    {"Port", "number name protocol visibility", kNone, As::kData},
    {"KillPolicy", "grace_period", kExecutor | kDocker, As::kFields},
    {"DurationInfo", "nanoseconds", kExecutor, As::kData},

    // The master lets a launch have only what it has offered.
    {"Resource", "name type scalar ranges set", kAgent | kDocker, As::kSize},
    {"Resource", "disk reservation reservations revocable shared allocation_info provider_id", kAgent,
     As::kFields},
    {"Resource", "role", kAgent, As::kValidated},
    {"Value.Scalar", "value", kAgent | kDocker, As::kPart},
    {"Value.Ranges", "range", kAgent | kDocker, As::kPart},
    {"Value.Range", "begin end", kAgent | kDocker, As::kPart},
    {"Value.Set", "item", kAgent, As::kPart},
    {"Resource.ReservationInfo", "labels", kNone, As::kFields},
    {"Resource.ReservationInfo", "type role principal", kAgent, As::kValidated},
    {"Resource.AllocationInfo", "role", kAgent, As::kValidated},
    {"ResourceProviderID", "value", kAgent, As::kValidated},
    {"Resource.DiskInfo", "persistence source", kAgent, As::kFields},
    {"Resource.DiskInfo", "volume", kAgent, As::kVolume},
    {"Resource.DiskInfo.Persistence", "id principal", kAgent, As::kValidated},
    {"Resource.DiskInfo.Source", "path mount metadata", kAgent, As::kFields},
    {"Resource.DiskInfo.Source", "type id profile vendor", kAgent, As::kValidated},
    {"Resource.DiskInfo.Source.Path", "root", kAgent, As::kValidated},
    {"Resource.DiskInfo.Source.Mount", "root", kAgent, As::kValidated},

    // The program and its arguments run as the user, whom `kUser` judges, also for a check.
    {"CommandInfo", "shell value arguments", kExecutor | kDocker, As::kData},
    {"CommandInfo", "user", kExecutor | kFetcher, As::kUser},
    // `docker pull` reads a fetched .docker/config.json (docker/docker.cpp). The proxy sees no file's
    // content.
    {"CommandInfo", "uris", kFetcher | kDocker, As::kUri},
    {"CommandInfo", "environment", kAgent | kExecutor | kCurl | kDocker, As::kFields},
    {"CommandInfo.URI", "value output_file", kFetcher, As::kPart},
    {"CommandInfo.URI", "executable extract cache", kFetcher, As::kData},
    {"Environment", "variables", kAgent | kExecutor | kCurl | kDocker, As::kVariable},
    {"Environment.Variable", "name value type secret", kAgent | kExecutor | kCurl | kDocker, As::kPart},
    // Who may read a secret is for the agent's secret resolver to say.
    {"Secret", "reference value", kAgent, As::kFields},
    {"Secret", "type", kAgent, As::kData},
    {"Secret.Reference", "name key", kAgent, As::kData},
    {"Secret.Value", "data", kAgent, As::kData},

    // An HTTP check asks 127.0.0.1, and throws the answer away (checks/checker_process.cpp).
    {"HealthCheck", "command", kExecutor, As::kCheckCommand},
    {"HealthCheck", "http tcp", kExecutor, As::kFields},
    {"HealthCheck", "type delay_seconds interval_seconds timeout_seconds", kExecutor, As::kData},
    {"HealthCheck", "consecutive_failures grace_period_seconds", kExecutor, As::kData},
    {"HealthCheck.HTTPCheckInfo", "scheme path", kCurl, As::kValidated},
    {"HealthCheck.HTTPCheckInfo", "port protocol statuses", kCurl, As::kData},
    {"HealthCheck.TCPCheckInfo", "port protocol", kExecutor, As::kData},
    {"CheckInfo", "command http tcp", kExecutor, As::kFields},
    {"CheckInfo", "type delay_seconds interval_seconds timeout_seconds", kExecutor, As::kData},
    {"CheckInfo.Command", "command", kExecutor, As::kFields},
    {"CheckInfo.Http", "path", kCurl, As::kValidated},
    {"CheckInfo.Http", "port", kCurl, As::kData},
    {"CheckInfo.Tcp", "port", kExecutor, As::kData},

    {"ContainerInfo", "docker mesos linux_info rlimit_info tty_info", kAgent, As::kFields},
    {"ContainerInfo", "type", kAgent, As::kData},
    {"ContainerInfo", "volumes", kAgent | kDocker, As::kVolume},
    {"ContainerInfo", "hostname", kCni | kDocker, As::kFlag},
    {"ContainerInfo", "network_infos", kCni | kDocker, As::kNetwork},
    {"TTYInfo", "window_size", kAgent, As::kFields},
    {"TTYInfo.WindowSize", "rows columns", kAgent, As::kData},

    // All of these become options of `docker run` (docker/docker.cpp).
    {"ContainerInfo.DockerInfo", "image", kDocker, As::kImage},
    {"ContainerInfo.DockerInfo", "network", kDocker, As::kNetwork},
    {"ContainerInfo.DockerInfo", "privileged parameters", kDocker, As::kDockerOption},
    {"ContainerInfo.DockerInfo", "volume_driver", kDocker, As::kFileName},
    {"ContainerInfo.DockerInfo", "port_mappings", kDocker, As::kFields},
    {"ContainerInfo.DockerInfo", "force_pull_image", kDocker, As::kData},
    {"ContainerInfo.DockerInfo.PortMapping", "host_port container_port", kDocker, As::kData},
    {"ContainerInfo.DockerInfo.PortMapping", "protocol", kDocker, As::kWord},
    {"Parameters", "parameter", kAgent, As::kPart},
    {"Parameter", "key value", kAgent | kDocker, As::kPart},

    {"ContainerInfo.MesosInfo", "image", kAgent, As::kImage},
    {"Image", "type appc docker", kAgent, As::kPart},
    {"Image", "cached", kAgent, As::kData},
    {"Image.Appc", "name id labels", kAgent, As::kPart},
    {"Image.Docker", "name", kAgent, As::kFileName},  // of an archive, where --docker_registry is a folder
    {"Image.Docker", "credential config", kAgent, As::kFields},
    {"Credential", "principal secret", kAgent, As::kData},

    // The port mapper puts a protocol into the script that calls iptables (port_mapper.cpp).
    {"NetworkInfo", "name", kCni | kDocker, As::kFileName},
    {"NetworkInfo", "labels ip_addresses port_mappings", kCni, As::kFields},
    {"NetworkInfo", "groups", kCni, As::kData},
    {"NetworkInfo.IPAddress", "protocol ip_address", kCni, As::kData},
    {"NetworkInfo.PortMapping", "host_port container_port", kCni, As::kData},
    {"NetworkInfo.PortMapping", "protocol", kCni, As::kWord},

    // A bounding set gives nothing, and cannot be wider than the agent's.
    {"LinuxInfo", "capability_info effective_capabilities", kAgent, As::kCapabilities},
    {"LinuxInfo", "bounding_capabilities shm_size share_cgroups", kAgent, As::kData},
    {"LinuxInfo", "share_pid_namespace", kAgent, As::kNamespace, "true"},
    {"LinuxInfo", "ipc_mode", kAgent, As::kNamespace, "SHARE_PARENT"},
    {"LinuxInfo", "seccomp", kAgent, As::kFields},
    {"CapabilityInfo", "capabilities", kAgent, As::kPart},
    {"SeccompInfo", "profile_name", kAgent, As::kFileName},
    {"SeccompInfo", "unconfined", kAgent, As::kRight, "true"},
    {"RLimitInfo", "rlimits", kAgent, As::kRlimit},
    {"RLimitInfo.RLimit", "type hard soft", kAgent, As::kPart},

    // Mounts made under a bidirectional volume appear on the host (isolators/volume/host_path.cpp).
    {"Volume", "container_path host_path mode source", kAgent | kDocker, As::kPart},
    {"Volume", "image", kAgent, As::kImage},
    {"Volume.Source", "type host_path sandbox_path docker_volume csi_volume secret", kAgent, As::kPart},
    {"Volume.Source.HostPath", "path", kAgent, As::kPart},
    {"Volume.Source.HostPath", "mount_propagation", kAgent, As::kFields},
    {"MountPropagation", "mode", kAgent, As::kRight, "BIDIRECTIONAL"},
    {"Volume.Source.SandboxPath", "type path", kAgent, As::kPart},
    {"Volume.Source.DockerVolume", "driver", kAgent | kDocker, As::kFileName},  // of a plug-in's socket
    {"Volume.Source.DockerVolume", "name driver_options", kAgent | kDocker, As::kPart},
    {"Volume.Source.CSIVolume", "plugin_name", kAgent, As::kFileName},
    {"Volume.Source.CSIVolume", "static_provisioning", kAgent, As::kFields},
    {"Volume.Source.CSIVolume.StaticProvisioning", "volume_id", kAgent, As::kFileName},
    {"Volume.Source.CSIVolume.StaticProvisioning", "volume_context", kAgent, As::kPart},
    {"Volume.Source.CSIVolume.StaticProvisioning",
     "volume_capability node_stage_secrets node_publish_secrets", kAgent, As::kFields},
    {"Volume.Source.CSIVolume.StaticProvisioning.VolumeContextEntry", "key value", kAgent, As::kPart},
    // These go to a CSI plug-in that the administrator has installed, and it decides what they mean.
    {"Volume.Source.CSIVolume.StaticProvisioning.NodeStageSecretsEntry", "key value", kAgent, As::kData},
    {"Volume.Source.CSIVolume.StaticProvisioning.NodePublishSecretsEntry", "key value", kAgent, As::kData},
    {"Volume.Source.CSIVolume.VolumeCapability", "block mount access_mode", kAgent, As::kFields},
    {"Volume.Source.CSIVolume.VolumeCapability.MountVolume", "fs_type mount_flags", kAgent, As::kData},
    {"Volume.Source.CSIVolume.VolumeCapability.AccessMode", "mode", kAgent, As::kData},
};

}  // namespace
}  // namespace root_program

const char* root_program_name(RootPrograms programs) {
  constexpr const char* kNames[] = {"the agent",        "the fetcher",        "Mesos's executor",
                                    "the check's curl", "Mesos's CNI helper", "Docker"};
  return programs == root_program::kNone ? "no program" : kNames[std::countr_zero(programs)];
}

std::span<const FieldRow> field_rows() { return root_program::kFieldRows; }

const FieldRow* field_row(const google::protobuf::FieldDescriptor& field) {
  static const auto rows = [] {
    const google::protobuf::DescriptorPool& pool = *mesos::TaskInfo::descriptor()->file()->pool();
    std::unordered_map<const google::protobuf::FieldDescriptor*, const FieldRow*> by_field;
    for (const FieldRow& row : field_rows()) {
      for (const std::string_view name : words::split(row.fields, ' ')) {
        const std::string full_name = std::string("mesos.").append(row.message).append(".").append(name);
        if (const auto* declared = pool.FindFieldByName(full_name)) by_field[declared] = &row;
      }
    }
    return by_field;
  }();
  const auto found = rows.find(&field);
  return found == rows.end() ? nullptr : found->second;
}

}  // namespace mpp
