#include "config/yaml/slips.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <optional>
#include <set>

#include "config/yaml/tree.h"
#include "policy/rules/foreign_constraints.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

constexpr std::string_view kSmartQuotes[] = {"“", "”", "‘", "’", "„"};
constexpr std::pair<std::string_view, const char*> kInvisibles[] = {{"\xc2\xa0", "a no-break space"},
                                                                    {"\xe2\x80\xaf", "a no-break space"},
                                                                    {"\xe2\x80\x8b", "a zero-width space"},
                                                                    {"\xef\xbb\xbf", "a byte order mark"}};

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The advice to put a value in the kind of quotes that it does not hold.
std::string quoting_advice(std::string_view value) {
  if (!has_part(value, "\"") && !has_part(value, "\\")) return "quote it: \"" + std::string(value) + '"';
  return "quote it: '" + absl::StrReplaceAll(std::string(value), {{"'", "''"}}) + '\'';
}

// Where a word processor's character stands in an unquoted value, and what to say of it.
std::optional<std::pair<std::size_t, std::string>> find_typography(std::string_view value) {
  for (const auto& [bytes, name] : kInvisibles) {
    if (has_part(value, bytes))
      return {{value.find(bytes), std::string(name) + "; retype it, or take it out"}};
  }
  for (const std::string_view mark : kSmartQuotes) {
    if (value.starts_with(mark) || (mark == "”" && value.ends_with(mark) && !has_part(value, "“"))) {
      return {
          {value.find(mark), std::string(mark) + " is a smart quote; YAML needs a straight one (\" or ')"}};
    }
  }
  if (value.starts_with("– ") || value.starts_with("— "))
    return {{0, "a typographic dash; an entry starts with '-'"}};
  return std::nullopt;
}

// It knows only as much of YAML as it takes to tell where a token starts and ends.
class SlipFinder {
 public:
  SlipFinder(std::string_view text, const std::string& file)
      : lines_(words::split(text, '\n')), file_(file) {}

  Slips run() {
    for (; row_ < lines_.size() && !slips_.fatal; ++row_) scan_line();
    if (outgrown_) {
      // The lines after it were read as if they stood between the brackets.
      slips_.problems.resize(outgrown_->problems_before);
      slips_.problems.push_back(not_closed(outgrown_->bracket));
    } else if (in_flow() && slips_.problems.empty()) {
      slips_.problems.push_back(not_closed(brackets_.back()));
    }
    return std::move(slips_);
  }

 private:
  struct Place {
    std::size_t row = 0;
    std::size_t at = 0;
  };
  // An open bracket after which the indentation went back to that of its key.
  struct Outgrown {
    Place bracket;
    std::size_t problems_before;
  };
  // An unquoted value, which a later line may continue.
  struct Plain {
    Place place;
    std::string_view text;
    bool follows_key;
  };

  std::string_view line() const { return lines_[row_]; }
  std::string_view rest() const { return line().substr(at_); }
  bool in_flow() const { return !brackets_.empty(); }
  bool within_owner(std::size_t indentation) const { return !owner_ || indentation > *owner_; }
  bool blank_at(std::size_t at) const {
    return at >= line().size() || line()[at] == ' ' || line()[at] == '\t';
  }
  bool comment_at(std::size_t at) const { return line()[at] == '#' && (at == 0 || blank_at(at - 1)); }
  void skip_blanks() { at_ = std::min(line().find_first_not_of(" \t", at_), line().size()); }

  Problem problem(Place place, std::string message) const {
    return {file_, static_cast<int>(place.row + 1), static_cast<int>(place.at + 1), std::move(message)};
  }
  Problem not_closed(Place bracket) const {
    return problem(bracket, std::string("this '") + lines_[bracket.row][bracket.at] + "' is not closed");
  }
  // One a line is enough: the others tend to follow from it.
  void fail(Problem found) {
    constexpr std::size_t kEnough = 50;
    std::vector<Problem>& problems = slips_.problems;
    if (problems.empty() || problems.back().line != found.line) problems.push_back(std::move(found));
    slips_.fatal |= problems.size() >= kEnough;
  }
  void fail(std::size_t at, std::string message) { fail(problem({row_, at}, std::move(message))); }
  void give_up(Problem found) {
    fail(std::move(found));
    slips_.fatal = true;
  }
  void suspect(Suspicion::Kind kind, Place value, std::size_t at, std::string message) {
    const Problem start = problem(value, "");
    slips_.suspicions.emplace(std::pair(start.line, start.column),
                              Suspicion{kind, problem({row_, at}, std::move(message))});
  }

  void scan_line() {
    at_ = 0;
    skip_blanks();
    if (rest().empty() || comment_at(at_) || line().starts_with('%')) return;
    if (block_text_ && within_owner(at_)) return;
    block_text_ = false;
    indentation_ = node_start_ = at_;
    outer_bracket_ = suspected_until_ = 0;
    previous_ = '\n';
    const bool entry = rest().starts_with('-') && blank_at(at_ + 1);
    if (const std::size_t tab = line().find('\t'); tab < at_ && !in_flow() && !within_owner(tab)) {
      fail(tab, "a tab in the indentation; YAML takes only spaces there");
    }
    if (line().starts_with("```"))
      return give_up(problem({row_, 0}, "a Markdown code fence; take this line and its partner out"));
    // The parser lets lines between brackets stand anywhere, so this counts only if they never close.
    if (in_flow() && !outgrown_ && !within_owner(at_) && rest().find_first_of("]}") != 0)
      outgrown_ = {brackets_.back(), slips_.problems.size()};

    if ((line().starts_with("---") || line().starts_with("...")) && blank_at(3)) {
      at_ = 3;
      owner_.reset();
    } else if (plain_ && (in_flow() ? rest().find_first_of(",[]{}:") != 0 : within_owner(at_))) {
      scan_folded(entry);
    }
    for (skip_blanks(); !slips_.fatal && !rest().empty() && !comment_at(at_); skip_blanks()) scan_token();
  }

  void scan_token() {
    const std::size_t start = at_;
    const char c = line()[at_];
    const bool is_colon = c == ':' && (blank_at(at_ + 1) || (in_flow() && after_quote_));
    if (!is_colon && previous_ != '&') node_start_ = start;
    after_quote_ = false;
    plain_.reset();
    if (is_colon || ((c == '-' || c == '?') && blank_at(at_ + 1))) {
      if (!in_flow()) owner_ = node_start_;
      ++at_;
    } else if (in_flow() && c == ',') {
      ++at_;
    } else if (c == ']' || c == '}') {
      close_bracket();
    } else if (rest().starts_with("{user}") || rest().starts_with("{principal}") ||
               rest().starts_with("{role}")) {
      needs_quotes(start, "YAML reads a value that starts with '{' as a mapping");
    } else if (rest().starts_with("{{") || rest().starts_with("{%")) {
      give_up(problem({row_, start}, "a template that was not filled in; render the file first"));
    } else if (c == '[' || c == '{') {
      open_bracket();
    } else if (c == '"' || c == '\'') {
      scan_quoted();
    } else if (c == '&' || c == '*' || c == '!') {
      scan_property();
    } else if ((c == '|' || c == '>') && !in_flow() &&
               blank_at(line().find_first_not_of("+-0123456789", at_ + 1))) {
      block_text_ = true;
      at_ = line().size();
    } else if (c == '@') {
      needs_quotes(start,
                   "YAML lets no value start with '@', and Marathon's @hostname, @region and @zone are "
                   "agent.hostname, agent.region and agent.zone here");
    } else if (has_part("|>`%", {&c, 1})) {
      needs_quotes(start, std::string("YAML lets no value start with '") + c + '\'');
    } else {
      scan_plain();
    }
    previous_ = c == '!' ? '&' : c;
  }

  void open_bracket() {
    if (!in_flow()) outer_bracket_ = at_;
    brackets_.push_back({row_, at_++});
    // The parser would hold every bracket in memory before it counted them.
    if (brackets_.size() > kMaxYamlDepth)
      give_up(problem(brackets_.back(), "nested more than " + std::to_string(kMaxYamlDepth) + " deep"));
  }

  void close_bracket() {
    const char closing = line()[at_++];
    if (!in_flow()) return fail(at_ - 1, std::string("this '") + closing + "' closes nothing");
    const Place opening = brackets_.back();
    if ((lines_[opening.row][opening.at] == '[') != (closing == ']')) return give_up(not_closed(opening));
    brackets_.pop_back();
    if (in_flow()) return;
    outgrown_.reset();
    if (blank_at(at_) || rest().find_first_of(":]}#") == 0) return;
    if (rest().starts_with(',')) {
      fail(at_, "a comma stands only between brackets; take it out, or move the bracket before it");
      at_ = line().size();
    } else if (opening.row == row_) {
      needs_quotes(outer_bracket_, "YAML reads a value that starts with a bracket as a list or mapping");
    }
  }

  // The end of the value that the writer meant, if brackets and quotes in it pair up.
  std::size_t meant_end(std::size_t start) const {
    int depth = 0;
    char quote = 0;
    std::size_t at = start;
    for (; at < line().size(); ++at) {
      const char c = line()[at];
      if (quote != 0) {
        if (c == quote) quote = 0;
        continue;
      }
      const bool closes = has_part(")]}", {&c, 1});
      const bool ends =
          (in_flow() && (c == ',' || closes)) || (c == ':' && blank_at(at + 1)) || comment_at(at);
      if (depth <= 0 && ends && at > start) break;
      if (c == '"' || c == '\'') quote = c;
      depth += has_part("([{", {&c, 1}) - closes;
    }
    return at;
  }

  std::string with_advice(const std::string& why, std::size_t start, std::size_t end) const {
    return why + "; " + quoting_advice(words::trim(line().substr(start, end - start)));
  }

  // Reports the value that the writer meant, and goes on after it, but never backwards.
  void needs_quotes(std::size_t start, const std::string& why) {
    const std::size_t end = meant_end(start);
    // Quotes would not mend one of Marathon's constraints.
    const std::string_view value = line().substr(start, end - start);
    const auto parts = words::split(value, ':');
    const bool marathon = parts.size() > 1 && is_marathon_operator(words::trim(parts[1]));
    const auto translation = marathon ? translate_constraints(value) : std::nullopt;
    fail(start, translation.value_or(with_advice(why, start, end)));
    at_ = std::max(at_, end);
  }

  void scan_property() {
    constexpr std::string_view kStandardTags[] = {"!str", "!int", "!float", "!bool", "!null", "!map", "!seq"};
    const std::size_t start = at_;
    at_ = std::min(line().find_first_of(" \t,[]{}", at_), line().size());
    const std::string_view name = line().substr(start + 1, at_ - start - 1);
    if (line()[start] == '&') {
      anchors_.insert(name);
    } else if (line()[start] == '*' && !anchors_.contains(name)) {
      needs_quotes(start, "YAML reads a value that starts with '*' as an alias, and there is no such anchor");
    } else if (line()[start] == '!' &&
               std::count(std::begin(kStandardTags), std::end(kStandardTags), name) == 0) {
      needs_quotes(start, "YAML reads a value that starts with '!' as a tag");
    }
  }

  // Moves to the closing quote, if this line has it.
  bool find_closing(char quote) {
    for (; at_ < line().size(); ++at_) {
      if (rest().starts_with(quote == '"' ? "\\" : "''")) {
        ++at_;
      } else if (line()[at_] == quote) {
        return true;
      }
    }
    at_ = line().size();
    return false;
  }

  // YAML wants the lines of a quoted value indented below its key, and the parser does not check that.
  bool looks_swallowed() const {
    const std::string_view text = words::trim(line());
    const std::string_view word = text.substr(0, text.find(' '));
    return !text.empty() && !within_owner(line().find_first_not_of(' ')) &&
           (word == "-" || word.ends_with(':') || !line().starts_with(' '));
  }

  void scan_quoted() {
    const Place start{row_, at_};
    const char quote = line()[at_++];
    const auto unclosed = [&] {
      const std::string_view opened = lines_[start.row].substr(start.at);
      const bool smart = std::any_of(std::begin(kSmartQuotes), std::end(kSmartQuotes),
                                     [&](std::string_view mark) { return has_part(opened, mark); });
      give_up(problem(start, smart ? "an unclosed quote: a smart quote does not close a straight one"
                                   : "an unclosed quote: it is not closed on this line"));
    };
    while (!find_closing(quote)) {
      if (row_ + 1 == lines_.size()) return unclosed();
      ++row_;
      at_ = suspected_until_ = 0;
      if (looks_swallowed()) return unclosed();
    }
    ++at_;
    skip_blanks();
    after_quote_ = true;
    if (rest().empty() || comment_at(at_) || rest().find_first_of(in_flow() ? ":,]}" : ":") == 0) return;
    if (row_ != start.row) return unclosed();
    if (!in_flow()) return needs_quotes(start.at, "YAML ends a value at its closing quote");
    give_up(problem(start,
                    "text follows this quoted value: an unclosed quote, a missing comma, or an entry that "
                    "needs quotes round all of it"));
  }

  std::string_view take_plain() {
    const std::size_t start = at_;
    do {
      ++at_;
    } while (at_ < line().size() && !comment_at(at_) && !(line()[at_] == ':' && blank_at(at_ + 1)) &&
             !(in_flow() && has_part(",[]{}", rest().substr(0, 1))));
    return words::trim(line().substr(start, at_ - start));
  }

  // Text where a key belongs.
  void lacks_colon(const Plain& key) {
    const auto typography = find_typography(key.text);
    const std::size_t colon = key.text.find(':');
    fail(problem(
        {key.place.row, key.place.at + (typography ? typography->first : 0)},
        typography ? typography->second
        : colon == std::string_view::npos
            ? "this line needs a colon and a space after its key, or '- ' before it if it is an entry"
            : "a space is missing after the colon of " + words::quote(key.text.substr(0, colon + 1))));
  }

  // A line that YAML adds to the value before it. That is meant for a sentence, hardly for two words.
  void scan_folded(bool entry) {
    const std::size_t start = at_;
    const Plain& before = *plain_;
    const std::string_view text = take_plain();
    if (rest().starts_with(':')) {
      if (in_flow() && before.follows_key) {
        fail(problem(before.place, "a comma or a closing bracket is missing after this value"));
      } else if (!in_flow() && !before.follows_key && before.place.at <= start) {
        lacks_colon(before);
      }
    } else if (entry && !in_flow()) {
      suspect(Suspicion::Kind::kMisread, before.place, start,
              "this entry is indented more than the line before, so YAML joins the two into one value");
    } else if ((!has_part(text, " ") && !has_part(before.text, " ")) ||
               (!before.follows_key && before.place.at == start)) {
      suspect(has_part(text, " ") ? Suspicion::Kind::kCutShort : Suspicion::Kind::kMisread, before.place,
              start,
              std::string("YAML joins this to the line before; entries of a list need ") +
                  (in_flow() ? "a comma between them" : "'- ' before them"));
    }
  }

  void scan_plain() {
    const std::size_t start = at_;
    const Plain plain{{row_, node_start_}, take_plain(), previous_ == ':'};
    const char stop = rest().empty() ? '\n' : rest().front();
    if (in_flow() && (stop == '[' || stop == '{')) {
      if (plain.text.ends_with(':')) return fail(at_, "a space is missing after the colon");
      return needs_quotes(start, std::string("inside brackets, YAML ends this value at '") + stop + '\'');
    }
    if (!in_flow() && start == indentation_ && stop != ':' && !within_owner(start)) return lacks_colon(plain);
    plain_ = plain;
    examine(plain, start, stop);
  }

  void examine(const Plain& plain, std::size_t start, char stop) {
    const auto count = [&](char c) { return std::ranges::count(plain.text, c); };
    const bool open_quote = count('"') % 2 == 1 || (count('\'') % 2 == 1 && has_part(plain.text, " '"));
    // Text that one suspicion quotes is not read again for another, or a long line would cost its square.
    const auto cut_short = [&](Suspicion::Kind kind, const char* why) {
      if (start < suspected_until_) return;
      suspected_until_ = stop == ',' ? meant_end(start) : line().size();
      suspect(kind, plain.place, start, with_advice(why, start, suspected_until_));
    };
    if (const auto typography = find_typography(plain.text)) {
      suspect(Suspicion::Kind::kMistyped, plain.place, start + typography->first, typography->second);
    } else if (stop == ':' && !in_flow() && plain.text.starts_with('-')) {
      suspect(Suspicion::Kind::kOddKey, plain.place, start, "a space is missing after the dash");
    } else if (stop == ':' && !in_flow() && !plain.follows_key && count('{') > count('}')) {
      suspect(Suspicion::Kind::kOddKey, plain.place, start + plain.text.find('{'),
              "a colon and a space must come before this '{'");
    } else if (stop == ',' && (count('(') > count(')') || open_quote)) {
      cut_short(Suspicion::Kind::kMisread, "inside brackets, YAML splits this value at its comma");
    } else if (open_quote && stop == ':') {
      cut_short(Suspicion::Kind::kCutShort, "YAML takes the colon in this value for the end of a key");
    } else if (open_quote && stop == '#') {
      cut_short(Suspicion::Kind::kCutShort, "YAML takes the '#' in this value for a comment");
    } else if (count('"') == 1 && plain.text.ends_with('"')) {
      suspect(Suspicion::Kind::kMisread, plain.place, start + plain.text.size() - 1,
              "this quote closes none, so it is a part of the value");
    }
  }

  const std::vector<std::string_view> lines_;
  const std::string& file_;
  std::size_t row_ = 0;
  std::size_t at_ = 0;

  // Of this line.
  std::size_t indentation_ = 0;
  std::size_t node_start_ = 0;       // of the last key or value, its anchor or tag included
  std::size_t outer_bracket_ = 0;    // the last one that opened outside all others
  std::size_t suspected_until_ = 0;  // the end of the text that the last suspicion quotes
  char previous_ = '\n';             // the first character of the token before; '&' for a tag too

  std::optional<std::size_t> owner_;  // the column of the key or dash that the current value belongs to
  std::optional<Plain> plain_;        // the token before, if it is one
  bool after_quote_ = false;
  bool block_text_ = false;  // inside a `|` or `>` value
  std::vector<Place> brackets_;
  std::optional<Outgrown> outgrown_;
  std::set<std::string_view> anchors_;
  Slips slips_;
};

}  // namespace

Slips find_slips(std::string_view text, const std::string& file) { return SlipFinder(text, file).run(); }

}  // namespace mpp::config
