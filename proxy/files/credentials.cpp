#include "proxy/files/credentials.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <sstream>

#include "config/file.h"
#include "policy/text/words.h"
#include "proxy/files/json_problem.h"

namespace mpp {
namespace {

constexpr const char* kNoCredential = "it holds no credential";

class CredentialsReader {
 public:
  CredentialsReader(std::string_view bytes, const std::string& file)
      : text_(config::plain_text(bytes)), file_(file) {}

  config::Loaded<Credentials> read() {
    if (const std::size_t nul = text_.find('\0'); nul != std::string::npos) {
      return {.problems = {config::problem_at(file_, text_, nul, "a NUL byte; this is not a text file")}};
    }
    // Whatever smells of JSON is read as JSON, so that a damaged file cannot pass for the other form.
    if (words::trim(text_).find_first_of("{[\"") == 0 || text_.find("\":") != std::string::npos) {
      read_json();
    } else {
      read_lines();
    }
    if (problems_.empty() && credentials_.empty()) fail(0, kNoCredential);
    if (!problems_.empty()) return {.problems = std::move(problems_)};
    return {.value = std::move(credentials_)};
  }

 private:
  void fail(int line, std::string message) { problems_.push_back({file_, line, 1, std::move(message)}); }

  void read_lines() {
    int number = 0;
    for (const std::string_view line : words::split(text_, '\n')) {
      ++number;
      std::istringstream fields{std::string(line)};
      std::string principal, secret, more;
      if (!(fields >> principal) || principal.starts_with('#')) continue;
      if (!(fields >> secret) || fields >> more || principal.ends_with(':')) {
        fail(number,
             "a line must hold a principal and its secret, with a space between; or write the file as JSON");
      } else if (!credentials_.emplace(principal, secret).second) {
        fail(number, "an earlier line has the same principal");
      }
    }
  }

  void read_json() {
    rapidjson::Document json;
    json.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag>(text_.c_str());
    if (json.HasParseError()) {
      problems_.push_back(json_problem(file_, text_, json.GetErrorOffset(),
                                       rapidjson::GetParseError_En(json.GetParseError())));
      return;
    }
    const rapidjson::Value* list = member(json, "credentials");
    if (!list || !list->IsArray()) return add(list ? *list : json, "the credential");
    for (rapidjson::SizeType i = 0; i < list->Size(); ++i)
      add((*list)[i], "credential " + std::to_string(i + 1));
  }

  // Like Mesos, it passes over other keys.
  const rapidjson::Value* member(const rapidjson::Value& object, const char* key) {
    const rapidjson::Value* found = nullptr;
    if (!object.IsObject()) return found;
    for (const auto& entry : object.GetObject()) {
      if (entry.name != key) continue;
      if (found) fail(0, std::string("an object has the key '") + key + "' twice");
      found = &entry.value;
    }
    return found;
  }

  void add(const rapidjson::Value& object, const std::string& name) {
    const auto text = [&](const char* key) {
      const rapidjson::Value* value = member(object, key);
      if (value && value->IsString() && value->GetStringLength() > 0) {
        return std::string(value->GetString(), value->GetStringLength());
      }
      fail(0, name + " needs a \"" + key + "\", as a string that is not empty");
      return std::string();
    };
    const std::string principal = text("principal");
    if (!credentials_.emplace(principal, text("secret")).second && !principal.empty()) {
      fail(0, name + " has the same principal as an earlier one");
    }
  }

  const std::string text_;
  const std::string& file_;
  Credentials credentials_;
  std::vector<config::Problem> problems_;
};

config::Loaded<std::string> parse_token(std::string_view bytes, const std::string& file) {
  const std::string token(words::trim(config::plain_text(bytes)));
  if (!token.empty() && std::ranges::all_of(token, [](char c) { return c > ' ' && c < 0x7f; })) {
    return {.value = token};
  }
  return {.problems = {{.file = file, .message = "it must hold one token of visible ASCII characters"}}};
}

}  // namespace

config::Loaded<Credentials> parse_credentials(std::string_view text, const std::string& file) {
  return CredentialsReader(text, file).read();
}

config::Loaded<Credentials> load_credentials(const std::string& path) {
  return config::load_with(parse_credentials, path);
}

config::Loaded<Credentials> load_operators(const std::string& path) {
  auto loaded = load_credentials(path);
  if (!loaded && loaded.problems.front().message == kNoCredential) return {.value = Credentials()};
  return loaded;
}

config::Loaded<Credential> load_credential(const std::string& path) {
  config::Loaded<Credentials> all = load_credentials(path);
  if (!all) return {.problems = std::move(all.problems)};
  if (all->size() > 1)
    return {.problems = {{.file = path, .message = "it must hold one credential, not several"}}};
  return {.value = Credential{all->begin()->first, all->begin()->second}};
}

config::Loaded<std::string> load_token(const std::string& path) {
  return config::load_with(parse_token, path);
}

}  // namespace mpp
