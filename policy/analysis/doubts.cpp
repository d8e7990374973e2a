#include "policy/analysis/doubts.h"

#include <re2/re2.h>

#include "policy/mesos/resources.h"
#include "policy/rules/foreign_constraints.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool occurs(const RE2& pattern, std::string_view text, std::string* first_group = nullptr) {
  const re2::StringPiece piece(text.data(), text.size());
  return first_group ? RE2::PartialMatch(piece, pattern, first_group) : RE2::PartialMatch(piece, pattern);
}

// The subject that another tool's name stands for. Plain `region` and `zone` are common attributes.
std::optional<std::string> subject_meant(const Condition& condition) {
  static const RE2 kFact(
      R"((?i)^(?:(?:@|(?:node|slave|agent|domain|fault_domain)[._])(hostname|id|region|zone))$)");
  static const RE2 kHost(R"((?i)^(?:host|hostname|host_name|kubernetes\.io/hostname)$)");
  static const RE2 kPrefixed(R"(^(?:@|constraint:|(?:attr|attributes?|node\.labels|engine\.labels)\.)(.+)$)");
  static const RE2 kAmount(R"((?i)^(?:resources?|totals?|offers?|offered)\.(.+)$)");
  const std::string& name = condition.name;
  std::string part;
  if (occurs(kFact, name, &part)) return "agent." + words::lower(part);
  if (occurs(kHost, name)) return "agent.hostname";
  if (occurs(kPrefixed, name, &part)) return part;
  if (occurs(kAmount, name, &part)) return "total." + resource_meant(part).value_or(part);
  // `disk == ssd` and `gpu exists` are attributes that agents do have.
  const bool numeric = !condition.values.empty() && condition.values.front().number;
  const std::string resource = resource_meant(name).value_or(name);
  if (is_standard_resource(resource) && (numeric || name == "gpus")) return "total." + resource;
  return std::nullopt;
}

Doubt subject_doubt(const Condition& condition, std::string_view text) {
  if (condition.subject == Condition::Subject::kOffer || condition.subject == Condition::Subject::kTotal)
    return resource_doubt(condition.name);
  if (condition.subject != Condition::Subject::kAttribute || text.find_first_of("\"'") == 0)
    return std::nullopt;
  if (const auto meant = subject_meant(condition)) {
    return words::quote(condition.name) + " is read as the name of an attribute; write " + *meant +
           ", or quote the name if agents have such an attribute";
  }
  if (condition.name.find_first_of(":;") == std::string::npos && !condition.name.starts_with("spark.mesos."))
    return std::nullopt;
  return "no agent has an attribute named " + words::quote(condition.name) + "; " +
         translate_constraints(text).value_or("write one test an entry, as in 'rack == r1'");
}

Doubt compared_value_doubt(const Condition& condition, const std::string& value) {
  static const RE2 kPattern(R"([*?|\[^]|\$$)");
  static const RE2 kNothing("^(?:null|Null|NULL|nil|None)?$");
  static const RE2 kVersion(R"(^\d+\.\d*[1-9]0+$)");
  const bool attribute = condition.subject == Condition::Subject::kAttribute;
  const std::string subject = subject_text(condition);
  if (condition.test == Condition::Test::kMatches) return regex_doubt(value);
  if (attribute && occurs(kVersion, value) && condition.test != Condition::Test::kEquals) {
    return value + " is compared as the number " + value.substr(0, value.find_last_not_of('0') + 1) +
           ", not as a version; list the versions with 'in (a, b)'";
  }
  if (condition.test != Condition::Test::kEquals) return std::nullopt;
  if (occurs(kPattern, value)) {
    return "it compares plain text, in which *, ?, | and brackets stand for themselves; use =~ for a regular "
           "expression, or 'in (a, b)' for a choice";
  }
  if (occurs(kNothing, value)) {
    return words::quote(value) + " is compared as text; write '" + subject +
           (condition.negated ? " exists'" : " missing'");
  }
  if (value.find(';') != std::string::npos || value.find("&&") != std::string::npos)
    return words::quote(value) + " is one value; write each test as an entry of the list";
  if (!attribute && value.find(',') != std::string::npos)
    return words::quote(value) + " is one value; for several, write 'in (a, b)'";
  if (attribute && value.find(' ') != std::string::npos) {
    std::string joined = value;
    std::erase(joined, ' ');
    return "an agent deletes the spaces in its attributes, so none has " + words::quote(value) + "; write " +
           words::quote(joined);
  }
  return std::nullopt;
}

}  // namespace

Doubt condition_doubt(const Condition& condition, std::string_view text) {
  Doubt doubt = subject_doubt(condition, words::trim(text));
  for (auto value = condition.values.begin(); !doubt && value != condition.values.end(); ++value)
    doubt = compared_value_doubt(condition, value->text);
  if (!doubt && condition.subject != Condition::Subject::kAttribute && !condition.values.empty())
    doubt = memory_doubt({{condition.name, to_milli(condition.values.front().number.value_or(0))}});
  return doubt ? Doubt(words::quote(text) + ": " + *doubt) : std::nullopt;
}

Doubt glob_doubt(std::string_view glob, bool takes_regex) {
  // Not for "org.*", which is as often a glob for a dotted name, nor for "[prod] *".
  static const RE2 kRegex(
      R"(^\^|\$$|\||\.\+|\][*+]|\w-\w\]|\[\d+\]$|\\[dws]|(?:^|[^[:alnum:]])\.\*|^/.+/$|\(\?)");
  static const RE2 kChoice(R"(\{[^{}]*,[^{}]*\}|[\w*],[\w*])");
  if (occurs(kRegex, glob)) {
    return words::quote(glob) + " is read as a glob, in which only * and ? are special; " +
           (takes_regex ? "for a regular expression, write {regex: ...}"
                        : "this key takes no regular expression, so list the choices");
  }
  if (occurs(kChoice, glob))
    return words::quote(glob) + " is one glob, comma included; for a choice, write a list such as [a, b]";
  if (!glob.starts_with('!')) return std::nullopt;
  return words::quote(glob) + " matches text that starts with '!', since a glob cannot negate; " +
         (takes_regex ? "give the others an earlier rule, or list them under a guard's 'except'"
                      : "list only what this key is to take in");
}

Doubt regex_doubt(std::string_view regex) {
  static const RE2 kGlob(R"(^[\w.-]*[\w-]\*(?:$|[\w.-]+$))");
  if (occurs(kGlob, regex)) {
    return "in the regular expression " + words::quote(regex) +
           ", * repeats the character before it; for any text, write .*";
  }
  if (regex.size() > 2 && regex.starts_with('/') && regex.ends_with('/'))
    return "the slashes round " + words::quote(regex) + " must match too; leave them out";
  if (regex.starts_with('^') == regex.ends_with('$') || regex.find_first_of("*+") != std::string_view::npos)
    return std::nullopt;
  return words::quote(regex) + " must match the whole value, not a part; add .* at its open end";
}

Doubt template_doubt(std::string_view text, bool filled) {
  static const RE2 kForeign(R"((\{\{[^{}]*\}\}|[$%#]\{[^{}]*\}|\$\(\w+\)|\$[A-Za-z_]\w*|<%.*?%>|%\(\w+\)s))");
  static const RE2 kOwn(R"((\{(?:user|principal|role)\}))");
  static const RE2 kWord(R"((\{ ?[A-Za-z_][\w.]* ?\}))");
  static const RE2 kUnicodeClass(R"(\\[pPx]\{\w+\})");
  if (text.find_first_of("{$%") == std::string_view::npos) return std::nullopt;
  std::string found;
  std::string rest(text);
  RE2::GlobalReplace(&rest, kUnicodeClass, "");
  if (!occurs(kForeign, rest, &found)) {
    if (filled) RE2::GlobalReplace(&rest, kOwn, "");
    if (!occurs(kWord, rest, &found)) return std::nullopt;
  }
  return words::quote(found) + " is not filled in" +
         (filled ? " as it stands; this key knows only {user}, {principal} and {role}"
                 : " here, and stands for itself; only 'role', 'set_env' and 'set_labels' have placeholders");
}

Doubt target_doubt(std::string_view target) {
  static const RE2 kSwitch("(?i)^(?:none|nil|false|true|off|no|yes|default)$");
  if (target.find(',') != std::string_view::npos)
    return "this hands out the one role " + words::quote(target) + ", comma included";
  if (target != "*" && target.find_first_of("*?") != std::string_view::npos) {
    return "this hands out a role named " + words::quote(target) +
           ", as it is no glob; {role} stands for the asked role, and 'match' chooses by role";
  }
  if (!occurs(kSwitch, target)) return std::nullopt;
  return "this hands out a role named " + words::quote(target) +
         "; leave the key out to keep the asked role, or write \"*\" for Mesos's default one";
}

std::optional<std::string> resource_meant(std::string_view name) {
  static const RE2 kCpus("(?i)^(?:[vn]?cpus?|(?:v|cpu[_-]?)?cores?|num[_-]?cpus|procs|processors)$");
  static const RE2 kMem("(?i)^(?:mem|memory|ram)(?:[_-]?[mg]i?b)?$");
  static const RE2 kDisk("(?i)^(?:disks?|(?:ephemeral[_-])?storage)(?:[_-]?[mg]i?b)?$");
  static const RE2 kGpus(R"((?i)^(?:[\w.]+/|n|num[_-]?)?gpus?$)");
  static const RE2 kPorts("(?i)^ports?$");
  const std::pair<const RE2*, const char*> spellings[] = {
      {&kCpus, "cpus"}, {&kMem, "mem"}, {&kDisk, "disk"}, {&kGpus, "gpus"}, {&kPorts, "ports"}};
  // Kubernetes, YARN, Spark and Slurm.
  static const RE2 kPrefix(
      R"((?i)^(?:(?:requests?|limits?|resources?|spark|executor|yarn)[._]|(?:max|grp)[_.-]?)+)");
  if (is_standard_resource(name)) return std::nullopt;
  std::string bare(name);
  RE2::Replace(&bare, kPrefix, "");
  for (const auto& [spelling, real] : spellings) {
    if (occurs(*spelling, bare)) return real;
  }
  return std::nullopt;
}

Doubt resource_doubt(std::string_view name) {
  static const RE2 kCount(
      "(?i)^(?:(?:max|grp|num|count)[_/"
      ".-]?)?(?:running[_-]?|submit)?(?:tasks?|instances|executors|containers|pods?|jobs?|apps|applications|"
      "replicas|slots|count)$");
  static const RE2 kUncounted("(?i)^(?:(?:max|grp|num)[_.-]?)?(?:agents|slaves|nodes|hosts|frameworks)$");
  static const RE2 kTime(
      "(?i)(?:^|[_.-]|max|wall|run)(?:time|timeout|duration|lifetime|wall)(?:$|[_.-]|limit)|deadline");
  if (const auto meant = resource_meant(name))
    return "Mesos has no resource " + words::quote(name) + "; did you mean " + words::quote(*meant) + '?';
  const std::string said = words::quote(name) + " is read as a resource that agents offer, as cpus is; ";
  if (occurs(kCount, name)) return said + "to count tasks, write 'tasks' under 'limits'";
  if (occurs(kTime, name))
    return said + "to end tasks after a time, write 'max_run_time' under 'tasks', beside 'max'";
  if (occurs(kUncounted, name))
    return said + "no key counts those, so bound their 'cpus' or 'tasks' under 'limits'";
  return std::nullopt;
}

Doubt memory_doubt(const Amounts& amounts) {
  constexpr Milli kLeastOfATask = 32'000;  // Mesos's own minimum
  constexpr Milli kPetabyte = Milli{1000} << 30;
  const auto mem = amounts.find("mem");
  if (mem == amounts.end() || mem->second == 0) return std::nullopt;
  const auto cpus = amounts.find("cpus");
  const std::string said = "mem is in MB, so this is " + milli_text(mem->second) + " MB";
  if (mem->second >= kPetabyte) return said + ", not bytes";
  if (mem->second >= kLeastOfATask && (cpus == amounts.end() || mem->second >= 16 * cpus->second))
    return std::nullopt;
  return said + "; for as many GB, write " + milli_text(mem->second * 1024);
}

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
  const auto said = [&](const char* what) { return words::quote(text) + " is read as it stands; " + what; };
  if (occurs(kUnset, text)) return said("a template prints that for a variable that is not set");
  if (occurs(kQuotes, text)) return said("take out the quotes that a template has printed");
  if (occurs(kObject, text) || occurs(kList, text))
    return said("have the template print a list such as [a, b], for example as JSON");
  return std::nullopt;
}

Doubt run_together_doubt(std::string_view key, std::string_view text, bool quoted) {
  const bool one_word =
      key == "principal" || key == "user" || key == "listener" || key == "id" || key == "role";
  if (text.empty() && (one_word || key == "task" || key == "name" || key == "rule" || key == "certificate"))
    return "this matches only an empty " + words::quote(key) + "; leave the key out to match any";
  if (!one_word) return std::nullopt;
  if (words::trim(text) != text) return words::quote(text) + " matches only with the space at its edge";
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (!bracketed && text.find_first_of(quoted ? ";\n" : "; \t\n") == std::string_view::npos)
    return std::nullopt;
  return words::quote(text) + " is one " + std::string(key) +
         "; for several, write a list with commas, such as [a, b]" + (quoted ? "" : ", and else quote it");
}

}  // namespace mpp
