#include "proxy/http/inflater.h"

#include <algorithm>
#include <utility>

#include "proxy/http/limits.h"
#include "proxy/http/request_body.h"

namespace mpp::http {
namespace {

// A body that inflates beyond this ratio costs the proxy far more than its sender. All such bodies share an
// allowance of twice the limit for one, which comes back at one limit in `kInflationSeconds`.
constexpr std::size_t kUsualGzipRatio = 32;
constexpr double kInflationSeconds = 5;
constexpr std::size_t kBodiesOfOneHost = 4;  // of the largest size

}  // namespace

Inflater::Inflater(net::Loop& loop, std::size_t body_bytes,
                   std::function<void(Request&&, ExchangePtr)> hand_over,
                   std::function<void(std::string_view word)> on_breach)
    : loop_(loop),
      body_bytes_(body_bytes),
      hand_over_(std::move(hand_over)),
      on_breach_(std::move(on_breach)),
      hosts_(loop) {}

void Inflater::add(Request&& request, ExchangePtr exchange) {
  const std::size_t largest = std::max(body_bytes_, BodyBudget::kSmallBytes);
  const std::string host = request.peer->address.ip();
  if (hosts_.bytes() / BodyBudget::kLargestBodies > largest ||
      hosts_.load(host).bytes / kBodiesOfOneHost > largest)
    return refuse(MessageError::too_many_bodies(), *exchange);
  const std::size_t bytes = request.headers.lines().size() + request.body.size();
  ++by_peer_[request.peer.get()];
  hosts_.add(host, bytes, nullptr, inflate(std::move(request), std::move(exchange)));
}

Job Inflater::inflate(Request request, ExchangePtr exchange) {
  std::optional<MessageError> refusal;
  if (request.headers.has("Content-Encoding")) co_yield decode(request, refusal);
  if (--by_peer_[request.peer.get()] == 0) by_peer_.erase(request.peer.get());
  refusal ? refuse(*refusal, *exchange) : hand_over_(std::move(request), std::move(exchange));
}

Job Inflater::decode(Request& request, std::optional<MessageError>& refusal) {
  const Time now = loop_.now();
  repaid_ = std::max(repaid_, now);
  const double rate = static_cast<double>(body_bytes_) / kInflationSeconds;
  const double allowance = rate * std::max(0.0, 2 * kInflationSeconds - to_seconds(repaid_ - now));
  const std::size_t sent = request.body.size();
  const std::size_t usual = sent * kUsualGzipRatio;
  const std::size_t most = std::min(body_bytes_, usual + static_cast<std::size_t>(allowance));
  if (const std::size_t declared = declared_size(request.body); declared > most) {
    refusal =
        declared > body_bytes_ ? MessageError::body_too_large(body_bytes_) : MessageError::too_many_bodies();
    co_return;
  }

  co_yield decode_body(request.headers, request.body, most, refusal);
  const std::size_t work = refusal ? std::min(most, sent * kBestGzipRatio) : request.body.size();
  if (work > usual) repaid_ += from_seconds(static_cast<double>(work - usual) / rate);
  if (refusal && refusal->word == breach::kBodyBytes && most < body_bytes_)
    refusal = MessageError::too_many_bodies();
}

void Inflater::refuse(const MessageError& refusal, Exchange& exchange) const {
  on_breach_(refusal.word);
  exchange.respond(refusal.response());
}

}  // namespace mpp::http
