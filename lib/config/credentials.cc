#include "lib/config/credentials.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/embedded.h"
#include "lib/base/regex.h"
#include "re2/re2.h"
#include "toml++/toml.h"

namespace agentvault {
namespace {

struct Rule {
  std::string name;
  std::unique_ptr<RE2> regex;
  bool needs_digit;
  size_t min_length;
};

struct KeyRule {
  std::string name;
  std::unique_ptr<RE2> header;
  std::unique_ptr<RE2> footer;
  std::unique_ptr<RE2> line;
  size_t min_length_with_no_digit;
  size_t max_bytes;
};

struct Rules {
  std::unique_ptr<RE2> placeholder;
  KeyRule key;
  std::vector<Rule> all;
};

// Latin-1, so that a byte that is not UTF-8 hides nothing.
std::unique_ptr<RE2> Compile(const std::string& regex) {
  return std::make_unique<RE2>(regex, RE2::Latin1);
}

Rules Load() {
  const toml::table file = toml::parse(EmbeddedFiles().at("credentials.toml"));
  const auto key = file["private_key"];
  Rules rules{
      Compile(file["placeholder"].ref<std::string>()),
      {key["name"].ref<std::string>(),
       Compile(key["header"].ref<std::string>()),
       Compile(key["footer"].ref<std::string>()),
       Compile(key["line"].ref<std::string>()),
       static_cast<size_t>(key["min_length_with_no_digit"].ref<int64_t>()),
       static_cast<size_t>(key["max_bytes"].ref<int64_t>())},
      {}};
  for (const toml::node& node : *file["rules"].as_array()) {
    const toml::table& rule = *node.as_table();
    rules.all.push_back({rule["name"].ref<std::string>(),
                         Compile(rule["regex"].ref<std::string>()),
                         rule["needs_digit"].value_or(false),
                         rule["min_length"].value_or(size_t{0})});
  }
  return rules;
}

void AddKeyLines(const KeyRule& rule, absl::string_view block,
                 std::vector<FoundCredential>& found) {
  for (const absl::string_view line : FindAll(*rule.line, block)) {
    if (line.size() >= rule.min_length_with_no_digit ||
        std::ranges::any_of(line, absl::ascii_isdigit)) {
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
      R"((?:(?:^|[\n\t])\+|\\n|^|[^A-Za-z0-9+/])([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)(?:$|[\r\n"'\\]))",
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

}  // namespace

std::vector<FoundCredential> FindCredentials(absl::string_view text) {
  static const Rules kRules = Load();
  std::vector<FoundCredential> found;
  AddKeys(kRules.key, text, found);
  for (const Rule& rule : kRules.all) {
    for (const absl::string_view secret : FindAll(*rule.regex, text)) {
      if (secret.size() >= rule.min_length &&
          (!rule.needs_digit ||
           std::ranges::any_of(secret, absl::ascii_isdigit)) &&
          !RE2::PartialMatch(re2::StringPiece(secret.data(), secret.size()),
                             *kRules.placeholder)) {
        found.push_back({rule.name, secret});
      }
    }
  }
  return SortAndJoin(std::move(found));
}

std::string MaskCredentials(absl::string_view text) {
  std::vector<FoundCredential> found = FindCredentials(text);
  AddUnmarkedLines(text, found);
  std::string masked;
  absl::string_view::const_iterator rest = text.begin();
  for (const FoundCredential& credential : SortAndJoin(std::move(found))) {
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
