#include "policy/resources/redact_text.h"

#include <re2/re2.h>

#include <algorithm>

namespace mpp {
namespace {

// Labels inside a listing are free text, so there is no telling where one ends: all the rest goes.
bool cut_reservations(std::string& text) {
  // As Mesos prints resources, and as protobuf's text format and JSON do.
  static const RE2 listing(
      R"(\(reservations: |\(reservation: |\breservations? \{|["']reservations?["']: ?[\[{])", RE2::Latin1);
  re2::StringPiece found;
  if (!listing.Match(text, 0, text.size(), RE2::UNANCHORED, &found, 1)) return false;
  text.resize(found.data() - text.data());
  text += " [the rest lists reservations, and is withheld]";
  return true;
}

bool rename_roles(std::string& text, const std::map<std::string, std::string, std::less<>>& shown_as) {
  constexpr std::string_view kBorders = " \t\n'\"(){}[],";
  std::string renamed;
  std::size_t copied = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(kBorders, start), text.size());
    if (const auto role = shown_as.find(std::string_view(text).substr(start, end - start));
        role != shown_as.end()) {
      renamed.append(text, copied, start - copied).append(role->second);
      copied = end;
    }
    start = end + 1;
  }
  if (copied > 0) text = renamed.append(text, copied);
  return copied > 0;
}

// An agent keeps a volume under its role's name, with spaces for the slashes.
bool rename_volume_folders(std::string& text,
                           const std::map<std::string, std::string, std::less<>>& shown_as) {
  constexpr std::string_view kVolumes = "/volumes/roles/";
  std::string renamed;
  std::size_t copied = 0;
  for (std::size_t start = text.find(kVolumes); start != std::string::npos;
       start = text.find(kVolumes, start)) {
    start += kVolumes.size();
    const std::size_t end = std::min(text.find('/', start), text.size());
    std::string name = text.substr(start, end - start);
    std::replace(name.begin(), name.end(), ' ', '/');
    const auto role = shown_as.find(name);
    if (role == shown_as.end()) continue;
    name = role->second;
    std::replace(name.begin(), name.end(), '/', ' ');
    renamed.append(text, copied, start - copied).append(name);
    copied = end;
  }
  if (copied > 0) text = renamed.append(text, copied);
  return copied > 0;
}

}  // namespace

bool redact_text(std::string& text, const std::map<std::string, std::string, std::less<>>& shown_as) {
  const bool moved = !shown_as.empty() && rename_volume_folders(text, shown_as);
  const bool renamed = !shown_as.empty() && rename_roles(text, shown_as);
  return cut_reservations(text) || renamed || moved;
}

}  // namespace mpp
