#include "proxy/server/certificate_watch.h"

#include <spdlog/fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "proxy/net/tls.h"

namespace mpp {
namespace {

constexpr auto kExpiryWarningTime = std::chrono::days(14);

}  // namespace

CertificateWatch::CertificateWatch(net::Loop& loop, ProxyCondition& condition)
    : loop_(loop), condition_(condition), timer_(loop, [this] { look(); }) {
  look();
}

void CertificateWatch::look() {
  timer_.start(std::chrono::seconds(1));
  condition_.certificates = net::TlsContext::expiries_in_use();
  const Time now = loop_.now();
  for (const auto& [file, expiry] : condition_.certificates) {
    Notice& notice = notices_[file];
    if (expiry > now + kExpiryWarningTime || (notice.expiry == expiry && now < notice.repeat)) continue;
    notice = {expiry, now + std::chrono::days(1)};
    const auto seconds = static_cast<std::time_t>(epoch_seconds(expiry));
    const std::string date = fmt::format("{:%Y-%m-%d %H:%M} UTC", fmt::gmtime(seconds));
    if (expiry <= now) {
      spdlog::error("the certificate in {} expired on {}, and peers that check it cannot connect", file,
                    date);
    } else {
      spdlog::warn("the certificate in {} expires on {}; replace the file before then", file, date);
      notice.repeat = std::min(notice.repeat, expiry);
    }
  }
}

}  // namespace mpp
