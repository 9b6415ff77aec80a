#include "lib/config/credentials.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "lib/base/embedded.h"
#include "lib/base/regex.h"
#include "re2/re2.h"
#include "toml++/toml.h"

namespace agentvault {
namespace {

using Regex = std::unique_ptr<RE2>;

// How much of the text on each side of a secret an exemption sees.
constexpr size_t kContextBytes = 160;

struct Rule {
  std::string name;
  Regex regex;
  bool guesses;
};

struct Condition {
  enum class Subject : uint8_t { kSecret, kBefore, kAfter };

  Subject subject;
  bool must_match;
  Regex regex;
};

using Exemption = std::vector<Condition>;

struct KeyRule {
  std::string name;
  Regex header;
  Regex footer;
  Regex line;
  size_t min_length_with_no_digit;
  size_t max_bytes;
  std::vector<Regex> last_lines;
};

struct Rules {
  Regex placeholder;
  KeyRule key;
  std::vector<Rule> all;
  std::vector<Exemption> exemptions;
};

std::string ExpandParts(const toml::table& file, std::string regex) {
  static const LazyRE2 kLayout = {R"((?m)^ +|\n)"};
  static const LazyRE2 kPart = {R"(\{\{(\w+)\}\})"};
  RE2::GlobalReplace(&regex, *kLayout, "");
  for (std::string name; RE2::PartialMatch(regex, *kPart, &name);) {
    const std::string part =
        ExpandParts(file, file["parts"][name].ref<std::string>());
    absl::StrReplaceAll({{"{{" + name + "}}", "(?:" + part + ")"}}, &regex);
  }
  return regex;
}

// Latin-1, so that a byte that is not UTF-8 hides nothing.
Regex Compile(const toml::table& file, const toml::node& regex) {
  return std::make_unique<RE2>(ExpandParts(file, regex.ref<std::string>()),
                               RE2::Latin1);
}

KeyRule LoadKeyRule(const toml::table& file) {
  const toml::table& key = *file["private_key"].as_table();
  KeyRule rule{
      key["name"].ref<std::string>(),
      Compile(file, key.at("header")),
      Compile(file, key.at("footer")),
      Compile(file, key.at("line")),
      static_cast<size_t>(key["min_length_with_no_digit"].ref<int64_t>()),
      static_cast<size_t>(key["max_bytes"].ref<int64_t>())};
  for (const toml::node& regex : *key["last_lines"].as_array()) {
    rule.last_lines.push_back(Compile(file, regex));
  }
  return rule;
}

Exemption LoadExemption(const toml::table& file, const toml::table& table) {
  using enum Condition::Subject;
  Exemption exemption;
  for (const auto& [key, regex] : table) {
    const std::string_view name = key.str();
    exemption.push_back({name.starts_with("secret")   ? kSecret
                         : name.starts_with("before") ? kBefore
                                                      : kAfter,
                         !name.ends_with("_lacks"), Compile(file, regex)});
  }
  return exemption;
}

Rules Load() {
  const toml::table file =
      toml::parse(EmbeddedFiles().at("sandbox/credentials.toml"));
  Rules rules{Compile(file, file.at("placeholder")), LoadKeyRule(file)};
  for (const toml::node& node : *file["rules"].as_array()) {
    const toml::table& rule = *node.as_table();
    rules.all.push_back({rule["name"].ref<std::string>(),
                         Compile(file, rule.at("regex")),
                         rule["guesses"].value_or(false)});
  }
  for (const toml::node& node : *file["exemptions"].as_array()) {
    rules.exemptions.push_back(LoadExemption(file, *node.as_table()));
  }
  return rules;
}

const Rules& TheRules() {
  static const Rules kRules = Load();
  return kRules;
}

// Reads JSON's escapes for white space. Every offset stays the same.
std::string Unescape(absl::string_view escaped) {
  constexpr size_t kMaxBackslashes = 8;
  std::string text(escaped);
  size_t backslashes = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (backslashes > 0 && (letter == 'n' || letter == 'r' || letter == 't')) {
      std::fill_n(&text[i - backslashes], backslashes + 1,
                  letter == 'n'   ? '\n'
                  : letter == 'r' ? '\r'
                                  : '\t');
    }
    backslashes =
        letter == '\\' ? std::min(backslashes + 1, kMaxBackslashes) : 0;
  }
  return text;
}

bool Matches(const RE2& regex, absl::string_view text) {
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), regex);
}

bool IsExempt(absl::string_view text, absl::string_view secret) {
  const size_t start = secret.data() - text.data();
  const size_t before = std::min(start, kContextBytes);
  const auto holds = [&](const Condition& condition) {
    using enum Condition::Subject;
    const absl::string_view subject =
        condition.subject == kSecret ? secret
        : condition.subject == kBefore
            ? text.substr(start - before, before)
            : text.substr(start + secret.size(), kContextBytes);
    return Matches(*condition.regex, subject) == condition.must_match;
  };
  return std::ranges::any_of(TheRules().exemptions,
                             [&](const Exemption& exemption) {
                               return std::ranges::all_of(exemption, holds);
                             });
}

void AddKeyLines(const KeyRule& rule, absl::string_view block,
                 std::vector<FoundCredential>& found) {
  for (const absl::string_view line : FindAll(*rule.line, block)) {
    if (line.size() >= rule.min_length_with_no_digit ||
        std::ranges::any_of(line, absl::ascii_isdigit)) {
      found.push_back({rule.name, line});
    }
  }
  for (const Regex& regex : rule.last_lines) {
    for (const absl::string_view line : FindAll(*regex, block)) {
      found.push_back({rule.name, line});
    }
  }
}

void AddKeys(const KeyRule& rule, absl::string_view text,
             std::vector<FoundCredential>& found) {
  size_t searched = 0;
  for (const absl::string_view header : FindAll(*rule.header, text)) {
    const size_t start = header.data() + header.size() - text.data();
    const size_t from = std::max(start, searched);
    absl::string_view block = text.substr(from, start + rule.max_bytes - from);
    block = block.substr(0, block.find("-----END "));
    searched = from + block.size();
    AddKeyLines(rule, block, found);
  }
  searched = 0;
  for (const absl::string_view footer : FindAll(*rule.footer, text)) {
    const size_t end = footer.data() - text.data();
    const size_t from = std::max(searched, end - std::min(end, rule.max_bytes));
    const absl::string_view block = text.substr(from, end - from);
    searched = end;
    AddKeyLines(rule, block.substr(block.rfind("-----") + 1), found);
  }
}

// Whole lines of PEM with no marker in sight could be the middle of a key. That
// is reason enough to mask them, though not to call them one.
void AddUnmarkedLines(absl::string_view text,
                      std::vector<FoundCredential>& found) {
  static const LazyRE2 kLine = {
      R"((?:(?:^|[\n\t])\+|^|[^A-Za-z0-9+/])([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)(?:$|[\r\n"'\\]))",
      RE2::Latin1};
  constexpr ptrdiff_t kMaxBytesBetween = 80;
  std::vector<absl::string_view> lines = FindAll(*kLine, text);
  // A hash is in one case.
  std::erase_if(lines, [](absl::string_view line) {
    return std::ranges::none_of(line, absl::ascii_isupper) ||
           std::ranges::none_of(line, absl::ascii_islower);
  });
  const char* marker =
      text.data() + std::min(text.find("-----BEGIN "), text.size());
  for (size_t i = 1; i < lines.size() && lines[i].data() < marker; ++i) {
    if (lines[i].begin() - lines[i - 1].end() > kMaxBytesBetween) continue;
    found.push_back({"", lines[i - 1]});
    found.push_back({"", lines[i]});
    // The key's last line may be next, and is known by its padding.
    const absl::string_view rest = text.substr(lines[i].data() - text.data(),
                                               lines[i].size() + kContextBytes);
    for (const absl::string_view last :
         FindAll(*TheRules().key.last_lines.front(), rest)) {
      if (last.back() == '=') found.push_back({"", last});
    }
  }
}

std::vector<FoundCredential> SortAndJoin(std::vector<FoundCredential> found) {
  std::ranges::stable_sort(found, {}, [](const FoundCredential& credential) {
    return credential.secret.data();
  });
  std::vector<FoundCredential> apart;
  for (FoundCredential& next : found) {
    if (apart.empty() || apart.back().secret.end() <= next.secret.begin()) {
      apart.push_back(std::move(next));
    } else {
      absl::string_view& last = apart.back().secret;
      last = absl::string_view(
          last.data(), std::max(last.end(), next.secret.end()) - last.begin());
    }
  }
  return apart;
}

enum class UnmarkedLines : uint8_t { kLeave, kInclude };

std::vector<FoundCredential> Find(absl::string_view original,
                                  UnmarkedLines unmarked_lines) {
  const Rules& rules = TheRules();
  const std::string text = Unescape(original);
  std::vector<FoundCredential> found;
  AddKeys(rules.key, text, found);
  for (const Rule& rule : rules.all) {
    for (const absl::string_view secret : FindAll(*rule.regex, text)) {
      if (Matches(*rules.placeholder, secret)) continue;
      if (rule.guesses && IsExempt(text, secret)) continue;
      found.push_back({rule.name, secret});
    }
  }
  if (unmarked_lines == UnmarkedLines::kInclude) AddUnmarkedLines(text, found);
  for (FoundCredential& credential : found) {
    credential.secret = original.substr(credential.secret.data() - text.data(),
                                        credential.secret.size());
  }
  return SortAndJoin(std::move(found));
}

}  // namespace

std::vector<FoundCredential> FindCredentials(absl::string_view text) {
  return Find(text, UnmarkedLines::kLeave);
}

std::string MaskCredentials(absl::string_view text) {
  std::string masked;
  absl::string_view::const_iterator rest = text.begin();
  for (const FoundCredential& credential :
       Find(text, UnmarkedLines::kInclude)) {
    masked.append(rest, credential.secret.begin()).append(kCredentialMask);
    rest = credential.secret.end();
  }
  return masked.append(rest, text.end());
}

void MaskCredentialsIn(Json& value) {
  for (std::vector<Json*> left = {&value}; !left.empty();) {
    Json& next = *left.back();
    left.pop_back();
    if (next.is_string()) {
      next = MaskCredentials(next.get_ref<const std::string&>());
    } else if (next.is_structured()) {
      for (Json& member : next) left.push_back(&member);
    }
  }
}

}  // namespace agentvault
