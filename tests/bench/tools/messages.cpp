#include "tests/bench/tools/messages.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

#include "tests/bench/tools/peer.h"

namespace mpp::bench {
namespace {

constexpr struct {
  char letter;
  long Serials::*serial;
  std::vector<std::size_t> Shape::*positions;
} kSerialKinds[] = {{'F', &Serials::framework, &Shape::frameworks},
                    {'O', &Serials::offer, &Shape::offers},
                    {'S', &Serials::agent, &Shape::agents},
                    {'T', &Serials::task, &Shape::tasks}};

Shape shape_of(std::string_view message) {
  Shape shape{std::string(message), std::string(message.size(), '\xff')};
  for (std::size_t at = 2; at + kSerialDigits <= message.size(); ++at) {
    if (message[at - 2] != '-') continue;
    if (message.substr(at, kSerialDigits).find_first_not_of("0123456789") != std::string_view::npos) continue;
    for (const auto& kind : kSerialKinds) {
      if (message[at - 1] != kind.letter) continue;
      (shape.*kind.positions).push_back(at);
      shape.mask.replace(at, kSerialDigits, kSerialDigits, '\0');
    }
  }
  return shape;
}

bool fits(const Shape& shape, std::string_view message) {
  char difference = 0;
  for (std::size_t at = 0; at < message.size(); ++at) {
    difference = static_cast<char>(difference | ((message[at] ^ shape.sample[at]) & shape.mask[at]));
  }
  return difference == 0;
}

}  // namespace

Template::Template(std::string text) : text_(std::move(text)) {
  for (const auto& kind : kSerialKinds) {
    std::string slot;
    while (slot.size() < kSerialDigits) slot += {'@', kind.letter};
    for (std::size_t at = 0; (at = text_.find(slot, at)) != std::string::npos; at += kSerialDigits) {
      slots_.emplace_back(at, kind.serial);
    }
  }
}

void Template::append(std::string& out, const Serials& serials) const {
  const std::size_t start = out.size();
  out += text_;
  for (const auto& [at, serial] : slots_) {
    long rest = serials.*serial;
    for (std::size_t digit = kSerialDigits; digit-- > 0; rest /= 10) {
      out[start + at + digit] = static_cast<char>('0' + rest % 10);
    }
  }
}

const Template& Templates::operator[](std::string_view name) {
  if (const auto found = read_.find(name); found != read_.end()) return found->second;
  const std::ifstream file(folder_ / name, std::ios::binary);
  if (!file) fail("no template " + (folder_ / name).string());
  std::ostringstream text;
  text << file.rdbuf();
  return read_.emplace(name, text.str()).first->second;
}

std::string Templates::wrap(const std::string& name, std::string_view items, const Serials& serials) {
  std::string out;
  (*this)[name + "_start"].append(out, serials);
  items.starts_with(',') ? out += items.substr(1) : out += sized(items);
  (*this)[name + "_end"].append(out, serials);
  return out;
}

std::string sized(std::string_view bytes) {
  std::string out;
  std::size_t rest = bytes.size();
  for (; rest >= 0x80; rest >>= 7) out += static_cast<char>(rest | 0x80);
  out += static_cast<char>(rest);
  out += bytes;
  return out;
}

long serial_at(std::string_view message, std::size_t position) {
  long serial = 0;
  std::from_chars(&message[position], &message[position] + kSerialDigits, serial);
  return serial;
}

const Shape& Shapes::note(std::string_view message) {
  std::list<Shape>& alike = by_size_[message.size()];
  auto shape = std::find_if(alike.begin(), alike.end(), [&](const Shape& one) { return fits(one, message); });
  if (shape == alike.end()) shape = alike.insert(alike.end(), shape_of(message));
  ++shape->count;
  return *shape;
}

void Shapes::save(const std::filesystem::path& folder) {
  int index = 0;
  for (const auto& [size, alike] : std::exchange(by_size_, {})) {
    for (const Shape& shape : alike) {
      const std::string name = std::to_string(index++) + '-' + std::to_string(shape.count);
      std::ofstream(folder / name, std::ios::binary) << shape.sample;
    }
  }
}

}  // namespace mpp::bench
