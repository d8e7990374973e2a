#include <algorithm>

#include "policy/explain/limit_rows.h"
#include "policy/explain/parts.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// A framework that has not answered an offer after this time is taken to sit on it.
constexpr std::chrono::seconds kSittingTime{2};

std::string age_text(Duration age) {
  return std::to_string(std::chrono::floor<std::chrono::seconds>(age).count()) + " s";
}

void add_own_offers(Draft& draft, const Session& session) {
  const auto& held = session.offers().held();
  if (held.empty()) return;
  Time oldest = draft.now;
  for (const auto& [id, offer] : held) oldest = std::min(oldest, offer.since);
  draft.mention("offers_held", "It holds " + words::count(held.size(), "offer") +
                                   " that it has neither accepted nor declined, the oldest for " +
                                   age_text(draft.now - oldest) + '.');
}

void add_sitters(Draft& draft, const Session& session, const UsableAgents& usable) {
  constexpr std::size_t kNamed = 3;
  const Time now = draft.now;
  const bool known = draft.governor.view().known();
  const std::size_t agents = usable.places.size();
  std::vector<HeldOffers> sitters = held_offers(draft.governor, [&](const HeldOffer& offer) {
    if (now - offer.since < kSittingTime) return false;
    const KnownAgent* agent = draft.governor.view().agent(offer.agent_id);
    return !known || (agent && usable.places.contains(agent->place()));
  });
  std::erase_if(sitters, [&](const HeldOffers& held) { return held.session == &session; });
  if (sitters.empty()) {
    // One that bypasses the proxy shows only in the master's figures.
    if (usable.on_offer == 0 || !session.offers().held().empty()) return;
    return draft.mention(
        "offered_to_others",
        "When the proxy last asked the master, the free CPUs of " + std::to_string(usable.on_offer) +
            " of its " + words::count(agents, "agent") +
            " were on offer, and it holds no offer. If that lasts, another framework sits on its "
            "offers. The policy key offers.hold_at_most takes such offers back.");
  }

  std::size_t offers = 0;
  for (const HeldOffers& held : sitters) offers += static_cast<std::size_t>(held.offers);
  int unnamed = keep_first(sitters, kNamed,
                           [](const HeldOffers& held) { return std::pair(-held.offers, held.oldest); });
  std::vector<std::string> names;
  for (const HeldOffers& held : sitters) {
    const std::string name = draft.framework_text(held.session->id());
    unnamed += name.empty();
    if (name.empty()) continue;
    names.push_back(name + " holds " + std::to_string(held.offers) + ", the oldest for " +
                    age_text(now - held.oldest));
  }
  if (unnamed > 0 && !names.empty()) names.emplace_back("others hold the rest");
  std::string text = "Other frameworks sit on ";
  text += known ? "offers for " + std::to_string(std::min(offers, agents)) + " of its " +
                      words::count(agents, "agent")
                : words::count(offers, "offer");
  if (!names.empty()) text += ": " + words::join(names, "; ");
  text += ". The policy key offers.hold_at_most takes such offers back.";
  draft.blame_if(known && offers >= agents && session.offers().held().empty(), "offered_to_others",
                 std::move(text));
}

void add_declines(Draft& draft, const Session& session) {
  constexpr int kFailuresThatSparkBears = 2;
  if (is_like_spark(session.record()) && draft.out.refusals_size() >= kFailuresThatSparkBears) {
    return draft.mention(
        "declining",
        "The proxy has refused several of its launches. Spark gives an agent up after two failed "
        "tasks there, and declines it from then on. Mend the cause of the refusals, and start the job "
        "again.");
  }
  if (!keeps_declining(session)) return;
  const OfferHistory::Declines& declines = session.offers().history().declines();
  draft.mention("declining",
                "It keeps declining what it is offered: " + words::count(declines.offers, "offer") +
                    " in a row. The largest had cpus " + milli_text(declines.most_cpus) +
                    ", and none had more than mem " + milli_text(declines.most_mem) +
                    ". Either it has nothing to run, or its tasks need more or other resources.");
}

void add_waiting_revive(Draft& draft, const Session& session) {
  if (!session.suppression().revive_waits()) return;
  const Entry* strictest = nullptr;
  for (const auto& [asked, role] : session.terms()->roles) {
    if (session.suppression().lacks_room(role.real))
      return draft.mention("revive_waits", "Its REVIVE waits in the proxy until there is room for an offer.");
    for (const EntryInForce& in_force : role.entries) {
      const auto& least = in_force.entry->offers.min_refuse;
      if (least && (strictest == nullptr || least > strictest->offers.min_refuse)) strictest = in_force.entry;
    }
  }
  if (strictest == nullptr) {
    return draft.mention(
        "revive_waits",
        "Its REVIVE waits in the proxy. The framework recently held an offer past offers.hold_at_most.");
  }
  draft.mention("revive_waits", "Its REVIVE waits in the proxy: offers.min_refuse of " +
                                    title_of(*strictest) + " (" + to_text(strictest->place) +
                                    ") passes on at most one in " +
                                    milli_text(to_milli(to_seconds(*strictest->offers.min_refuse))) + " s.");
}

}  // namespace

bool is_like_spark(const FrameworkRecord& record) {
  return record.peer().has_driver_pid() && record.asked().framework_info().failover_timeout() <= 0;
}

bool keeps_declining(const Session& session) {
  constexpr int kSeveral = 3;
  return session.wants_offers() && session.offers().history().declines().offers >= kSeveral;
}

void add_offer_causes(Draft& draft, const Session& session, const UsableAgents& usable) {
  add_own_offers(draft, session);
  if (session.wants_offers()) add_sitters(draft, session, usable);
  add_declines(draft, session);
  add_waiting_revive(draft, session);
}

}  // namespace mpp
