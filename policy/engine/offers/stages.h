#pragma once

// The stages that an offer goes through, each in a file of its own. Their order is in offer_stages.cpp.

#include <span>

#include "policy/engine/offers/offer_case.h"

namespace mpp::offer_stage {

// These look at the agent alone.
[[nodiscard]] Decision admission(const OfferCase& offer);
[[nodiscard]] Decision constraints(const OfferCase& offer);
[[nodiscard]] Decision dedicated(const OfferCase& offer);
[[nodiscard]] Decision whole_agent(const OfferCase& offer);
[[nodiscard]] Decision first_pick(const OfferCase& offer);

// These shape the offer.
[[nodiscard]] Decision owners(OfferCase& offer);
[[nodiscard]] Decision claimed(OfferCase& offer);
[[nodiscard]] Decision task_size(OfferCase& offer);
[[nodiscard]] Decision room(OfferCase& offer);
[[nodiscard]] Decision view(OfferCase& offer);
[[nodiscard]] Decision pools(OfferCase& offer);
[[nodiscard]] Decision amounts(OfferCase& offer);
[[nodiscard]] Decision totals(OfferCase& offer);

// What an offer shows of a pool: the part that is free for the real role, as far as `room` allows.
[[nodiscard]] Resources free_part_of_pool(const PoolLedger& pools, const std::string& pool,
                                          const std::string& real, const Amounts& room);

// Of several constraints that fail, it names one that will go on failing.
[[nodiscard]] Decision judge_constraints(std::span<const Constraint> constraints, const AgentFacts& agent);

}  // namespace mpp::offer_stage
