#pragma once

#include <memory>
#include <string>

#include "policy/engine/terms.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// For `resolve`: no moment in particular, so that only guards and exceptions without `during` and `until`
// count.
inline constexpr Time kAlways = Time::min();

// For each role that the framework asks for, the entries in force. The same arguments give the same terms,
// so a record and its policy's text are the stored form of them. A rejected role is left out, unless all
// are: then the terms keep the real roles of `record`.
[[nodiscard]] std::shared_ptr<const Terms> resolve(const std::shared_ptr<const Policy>& policy,
                                                   const FrameworkRecord& record, Time now);

// For a framework whose roles at the master are not those that `policy` gives. It goes on under the rules of
// `former` and the guards of `policy`, but gets no offers in a role that `policy` rejects. With no `former`
// it keeps the real roles of `record`, and gets no offers at all.
[[nodiscard]] std::shared_ptr<const Terms> resolve_former(std::shared_ptr<const Policy> former,
                                                          const std::shared_ptr<const Policy>& policy,
                                                          const FrameworkRecord& record, Time now);

// For a made-up framework that is put under this rule, whatever it matches, and even if it is audited.
[[nodiscard]] std::shared_ptr<const Terms> resolve_under(const std::shared_ptr<const Policy>& policy,
                                                         const Rule& rule, const FrameworkRecord& record,
                                                         Time now);

// The entries that govern a framework's tasks in a real role, even if it has left the role. The result must
// not outlive `terms`.
[[nodiscard]] std::shared_ptr<const RoleTerms> terms_in(const Terms& terms, const FrameworkRecord& record,
                                                        const std::string& real, Time now);
// What a framework's tasks in this real role count against, even if it has left the role.
[[nodiscard]] Charges charges_of(const std::shared_ptr<const Terms>& terms, const FrameworkRecord& record,
                                 const std::string& real, Time now);
// The same for a framework that does not come through the proxy: only quotas count its tasks.
[[nodiscard]] Charges ungoverned_charges(const std::shared_ptr<const Policy>& policy,
                                         const std::string& real);

}  // namespace mpp
