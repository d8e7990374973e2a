#include "proxy/master/scheduler_api.h"

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <random>

#include "proxy/wire/codec.h"

namespace mpp {

http::Request scheduler_request(const mesos::Call& call, wire::Encoding encoding, std::string_view stream_id,
                                std::string_view authorization) {
  http::Request request{.method = "POST", .path = std::string(kSchedulerPath)};
  request.headers.add("Content-Type", wire::content_type(encoding));
  if (!stream_id.empty()) request.headers.add(kStreamIdHeader, stream_id);
  if (!authorization.empty()) request.headers.add("Authorization", authorization);
  wire::encode(call, encoding, request.body);
  return request;
}

http::Request probe_request(const std::string& framework_id, std::string_view stream_id,
                            std::string_view authorization) {
  mesos::Call call;
  call.set_type(mesos::Call::REQUEST);
  call.mutable_framework_id()->set_value(framework_id);
  call.mutable_request();
  return scheduler_request(call, wire::Encoding::kProtobuf, stream_id, authorization);
}

void split_reconcile(mesos::Call& call, const std::function<mesos::Call*()>& new_part) {
  constexpr int kTasksPerPart = 5000;
  constexpr std::size_t kMostRepeatedBytes = 64 << 10;
  if (call.type() != mesos::Call::RECONCILE || call.reconcile().tasks_size() <= kTasksPerPart) return;
  mesos::Call::Reconcile holder;
  auto& tasks = *(call.GetArena() ? holder.New(call.GetArena()) : &holder)->mutable_tasks();
  tasks.Swap(call.mutable_reconcile()->mutable_tasks());
  // Each part repeats the rest of the call, which must not multiply a large one.
  if (call.ByteSizeLong() > kMostRepeatedBytes) return tasks.Swap(call.mutable_reconcile()->mutable_tasks());
  mesos::Call* part = nullptr;
  for (int index = 0; index < tasks.size(); ++index) {
    if (index % kTasksPerPart == 0) *(part = new_part()) = call;
    part->mutable_reconcile()->add_tasks()->Swap(&tasks[index]);
  }
}

std::string new_stream_id() {
  // Boost's own source of random bytes fails on a kernel without getrandom, before Linux 3.17.
  std::random_device random;
  return boost::uuids::to_string(boost::uuids::basic_random_generator<std::random_device>(random)());
}

}  // namespace mpp
