#include "policy/mesos/executor_digest.h"

#include <openssl/sha.h>

#include <algorithm>

namespace mpp {
namespace {

std::string sha256_of(const google::protobuf::Message& message) {
  const std::string bytes = message.SerializePartialAsString();
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

std::string executor_digest(mesos::ExecutorInfo executor) {
  executor.DiscardUnknownFields();
  executor.clear_resources();
  executor.clear_framework_id();
  executor.clear_labels();                     // the master does not compare them
  if (executor.command().has_environment()) {  // nor the order of variables
    auto& variables = *executor.mutable_command()->mutable_environment()->mutable_variables();
    std::stable_sort(variables.pointer_begin(), variables.pointer_end(),
                     [](const auto* left, const auto* right) { return left->name() < right->name(); });
  }
  if (!executor.container().has_rlimit_info()) return sha256_of(executor);
  mesos::RLimitInfo rlimits;
  rlimits.Swap(executor.mutable_container()->mutable_rlimit_info());
  return sha256_of(executor) + sha256_of(rlimits);
}

bool has_digest(const mesos::ExecutorInfo& executor, std::string_view stored) {
  return !stored.empty() && executor_digest(executor).starts_with(stored);
}

}  // namespace mpp
