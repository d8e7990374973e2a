#include "policy/cluster/share_label.h"

#include <re2/re2.h>

#include <cstdlib>

namespace mpp {

std::optional<ShareLabel> read_share_label(const std::string& label) {
  static const RE2 form(R"((?s)pool=(.+?);from=([*0-9a-f]+);(?:amount=(\d{1,12}(?:\.\d+)?)|item=(.+)))",
                        RE2::Latin1);
  ShareLabel share;
  std::string amount;
  if (!RE2::FullMatch(label, form, &share.pool, &share.source, &amount, &share.item)) return std::nullopt;
  share.size = share.item.empty() ? to_milli(std::strtod(amount.c_str(), nullptr)) : 1000;
  return share;
}

Amounts shares_in(const std::vector<std::string>& labels, std::span<const Bound> bounds) {
  Amounts shares;
  for (const std::string& label : labels) {
    if (const auto share = read_share_label(label)) shares[share->pool] += share->size;
  }
  for (const Bound& bound : bounds) {
    if (bound.pool) shares.try_emplace(bound.pool->pool, bound.pool->per_task);
  }
  return shares;
}

}  // namespace mpp
