#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "policy/analysis/doubts.h"
#include "policy/text/words.h"

namespace mpp {

Doubt printed_value_doubt(std::string_view text) {
  // Go, JavaScript, Jinja, Terraform, Ruby, Perl, Java and PowerShell.
  static const RE2 kUnset(
      R"(<no value>|<nil>|%![a-z]\(|^(?:undefined|nil|NaN)$|AnsibleUndefined|VARIABLE IS NOT DEFINED|)"
      R"(__omit_place_holder__|\(known after apply\)|^@[A-Z_]+@$|^__[A-Z_]+__$)");
  static const RE2 kObject(
      R"(\[object \w+\]|^map\[|^(?:dict_keys|dict_values|set|frozenset|tolist|toset)\(|^#?<\w.* .*>$|^#<|)"
      R"(^(?:ARRAY|HASH)\(0x|^\[Ljava\.|^System\.\w+.*\[\]$)");
  static const RE2 kQuotes(R"(^\(?[ub]['"].*['"]\)?$|^\(['"]|&(?:#39|#x27|quot|apos);)");
  static const RE2 kList(R"(^\[\s*(?:[ub]?['"].*['"]\s*)?\]$)");
  const re2::StringPiece piece(text.data(), text.size());
  const auto said = [&](const char* what) { return words::quote(text) + " is read as it stands; " + what; };
  if (RE2::PartialMatch(piece, kUnset)) return said("a template prints that for a variable that is not set");
  if (RE2::PartialMatch(piece, kQuotes)) return said("take out the quotes that a template has printed");
  if (RE2::PartialMatch(piece, kObject) || RE2::PartialMatch(piece, kList))
    return said("have the template print a list such as [a, b], for example as JSON");
  return std::nullopt;
}

Doubt run_together_doubt(std::string_view key, std::string_view text, bool quoted) {
  constexpr std::array<std::string_view, 6> kOneWordKeys{"principal", "user", "listener",
                                                         "id",        "task", "role"};
  const bool one_word = std::ranges::count(kOneWordKeys, key) > 0;
  if (text.empty() && (one_word || key == "name" || key == "rule" || key == "certificate"))
    return "this matches only an empty " + words::quote(key) + "; leave the key out to match any";
  if (!one_word || key == "task") return std::nullopt;
  if (words::trim(text) != text) return words::quote(text) + " matches only with the space at its edge";
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (!bracketed && text.find_first_of(quoted ? ";\n" : "; \t\n") == std::string_view::npos)
    return std::nullopt;
  return words::quote(text) + " is one " + std::string(key) +
         "; for several, write a list with commas, such as [a, b]" + (quoted ? "" : ", and else quote it");
}

}  // namespace mpp
