// `container.allowed_images`.

#include <algorithm>

#include "policy/engine/launches/check.h"
#include "policy/rules/images.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool limits_images(const Entry& entry) {
  return entry.container && !entry.container->allowed_images().empty();
}

std::string describe_images(const Entry& entry) {
  return "allows only the images " + words::some_of(entry.container->allowed_images());
}

void check_images(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  const bool needs_image = std::ranges::count(entry.container->allowed_images(), kNoImage) == 0;
  for (const PartFacts& part : facts.parts) {
    if (part.runs_without_image && needs_image)
      offences.add(part, "it names no image, and 'none' is not among them");
    for (const NamedImage& image : part.images) {
      if (const std::string doubt = doubt_about(image); !doubt.empty()) {
        offences.add(part, doubt);
      } else if (!image_allowed(*entry.container, image.name)) {
        offences.add(part, image.source + ' ' + words::quote(image.name) + " is not among them");
      }
    }
  }
}

}  // namespace

extern constexpr LaunchCheck kImagesCheck = {"allowed_images", Reason::kContainer, limits_images,
                                             describe_images, check_images};

}  // namespace mpp
