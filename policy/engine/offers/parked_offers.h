#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "policy/cluster/room.h"
#include "policy/engine/offers/held_offer.h"

namespace mpp {

// The offers of one real role that are held in the proxy for up to a second, while outstanding ones take up
// its room. The framework then gets one large piece and not many small ones. Room goes to the agent that was
// shown longest ago.
class ParkedOffers {
 public:
  // Cuts a parked offer to the free room, and shows or drops it.
  using Present = std::function<void(const std::string& id, const HeldOffer& offer)>;
  struct Showings {
    std::uint32_t last = 0;  // higher is later
    int times = 0;
  };

  // Both are zero for an agent that has not been shown since `track_agents`.
  [[nodiscard]] Showings showings(std::string_view agent) const;
  // Called once room has been short. Until then no order of agents is needed.
  void track_agents() { clock_ += clock_ == 0; }
  [[nodiscard]] bool tracks_agents() const { return clock_ > 0; }
  void note_shown(std::string_view agent);

  void add(const std::string& id, HeldOffer offer);
  void erase(const std::string& id);
  // Takes all out, and returns their ids.
  [[nodiscard]] std::vector<std::string> take_all();
  // Presents those that fit, and those that have waited long enough or may not wait.
  void release(const Room& room, Time now, const Present& present);

  // What the next one would be charged. Null if there is none.
  [[nodiscard]] const Amounts* next_size() const;
  // When `release` has to be called at the latest.
  [[nodiscard]] Time due() const { return offers_.empty() ? Time::max() : oldest_due_; }

 private:
  using Order = std::pair<std::uint32_t, std::uint64_t>;  // when its agent was last shown, and its arrival
  using Offers = std::map<Order, std::pair<std::string, HeldOffer>>;

  Offers::iterator hand_over(Offers::iterator entry, const Present& present);

  Offers offers_;
  ByName<Order> orders_;                             // by offer id
  std::unordered_map<std::size_t, Showings> shown_;  // by the hash of an agent's id
  std::uint32_t clock_ = 0;
  std::uint64_t arrivals_ = 0;
  Time oldest_due_ = Time::max();
};

}  // namespace mpp
