#include "policy/explain/explain.h"

#include <iostream>

#include "proxy/admin/api.h"
#include "proxy/commands/ask_proxy.h"
#include "proxy/commands/commands.h"

namespace mpp {

int explain_command(const ExplainOptions& options) {
  const http::Request request{.path = std::string(options.mine ? kOwnExplanationsPath : kExplanationsPath),
                              .query = "framework=" + http::percent_encode(options.framework)};
  report::Explanations explanations;
  const std::string json =
      options.mine ? ask_framework_listener(options.config.master, options.login, request, explanations)
                   : ask_admin_listener(options.config.admin, options.login, request, explanations);
  std::cout << (options.json ? json : to_text(explanations));
  return kExitFine;
}

}  // namespace mpp
