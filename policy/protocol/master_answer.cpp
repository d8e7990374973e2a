#include "policy/protocol/master_answer.h"

namespace mpp {

SubscriptionState subscription_state_in(const MasterAnswer& answer) {
  const std::string_view text = answer.text;
  switch (answer.status) {
    case 0:
    case 307:
    case 404:  // it is starting, and has yet to set its routes up
    case 502:  // from a load balancer in front of the masters, like 504
    case 503:
    case 504:
      return SubscriptionState::kNoLeader;
    case 401:
      return SubscriptionState::kRefused;
    case 403:
      if (text.starts_with(kNotSubscribedText)) return SubscriptionState::kDisconnected;
      return text.starts_with(kNotHttpText) ? SubscriptionState::kOtherDriver : SubscriptionState::kOurs;
    case 400:
      if (text.starts_with(kNotFoundText)) return SubscriptionState::kUnknown;
      if (text.starts_with(kWrongPrincipalText)) return SubscriptionState::kRefused;
      return text.find(kWrongStreamText) != std::string_view::npos ? SubscriptionState::kOtherStream
                                                                   : SubscriptionState::kOurs;
    default:
      return SubscriptionState::kOurs;
  }
}

}  // namespace mpp
