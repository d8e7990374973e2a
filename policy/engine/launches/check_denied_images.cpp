// `container.denied_images`.

#include "policy/engine/launches/check.h"
#include "policy/rules/images.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool denies_images(const Entry& entry) {
  return entry.container && !entry.container->denied_images().empty();
}

std::string describe_denied_images(const Entry& entry) {
  return "denies the images " + words::some_of(entry.container->denied_images());
}

// An image in a mirror is also the one that it mirrors.
const std::string* glob_denying_any_name(const Entry& entry, const LaunchFacts& facts,
                                         const std::string& name) {
  if (const std::string* glob = denying_glob(*entry.container, name)) return glob;
  for (const EntryInForce& other : facts.entries) {
    if (!other.entry->container) continue;
    for (const std::string& original : unmirrored(other.entry->container->mirrors(), name)) {
      if (const std::string* glob = denying_glob(*entry.container, original)) return glob;
    }
  }
  return nullptr;
}

void check_denied_images(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  for (const PartFacts& part : facts.parts) {
    for (const NamedImage& image : part.images) {
      if (const std::string doubt = doubt_about(image); !doubt.empty()) {
        offences.add(part, doubt);
      } else if (const std::string* glob = glob_denying_any_name(entry, facts, image.name)) {
        offences.add(part, image.source + ' ' + words::quote(image.name) + " matches " + words::quote(*glob));
      }
    }
  }
}

}  // namespace

extern constexpr LaunchCheck kDeniedImagesCheck = {"denied_images", Reason::kContainer, denies_images,
                                                   describe_denied_images, check_denied_images};

}  // namespace mpp
