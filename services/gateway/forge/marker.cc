#include "services/gateway/forge/marker.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/crypto/crypto.h"
#include "re2/re2.h"

namespace agentvault::gateway {
namespace {

// Those past the first 200 share one hash, so that the line stays short.
std::string Hashes(std::vector<std::string> items) {
  constexpr size_t kMost = 200;
  if (items.size() > kMost) {
    items[kMost] = absl::StrJoin(items.begin() + kMost, items.end(), "\n");
    items.resize(kMost + 1);
  }
  for (std::string& item : items)
    item = absl::BytesToHexString(Sha256({item}).substr(0, 6));
  return absl::StrJoin(items, ",");
}

// Its chore, pull request and commit.
absl::string_view TopicOf(absl::string_view marker) {
  return absl::StripSuffix(absl::StripSuffix(marker, " -->"), " partial");
}

}  // namespace

std::string AsStored(const std::string& text) {
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\r", ""}});
}

std::string ContentsLine(const std::vector<std::string>& findings,
                         const std::vector<std::string>& gaps) {
  return absl::StrCat("<!-- findings=", Hashes(findings),
                      " gaps=", Hashes(gaps), " -->");
}

std::optional<SignOff> SignOff::Of(const std::string& body) {
  static const LazyRE2 kEnd = {
      R"((?:\A|\n)(<!-- findings=(\S*) gaps=(\S*) -->\n)?)"
      R"((<!-- agent-vault [^\n]* -->)\n\n)"
      R"(Agent-Vault-Task: \S+\nAgent-Vault-Receipt: (\S+)\z)"};
  SignOff end;
  std::string contents;
  std::string findings;
  std::string gaps;
  if (!RE2::PartialMatch(AsStored(body), *kEnd, &contents, &findings, &gaps,
                         &end.marker, &end.receipt_hash))
    return std::nullopt;
  end.has_contents = !contents.empty();
  end.findings = absl::StrSplit(findings, ',', absl::SkipEmpty());
  end.gaps = absl::StrSplit(gaps, ',', absl::SkipEmpty());
  return end;
}

bool SignOff::IsCoveredBy(const std::vector<SignOff>& posted) const {
  std::set<std::string> known;
  bool is_as_full = false;
  for (const SignOff& other : posted) {
    if (!has_contents || !other.has_contents) {
      if (other.marker == marker) return true;
    } else if (TopicOf(other.marker) == TopicOf(marker)) {
      known.insert(other.findings.begin(), other.findings.end());
      is_as_full |= std::ranges::includes(gaps, other.gaps);
    }
  }
  return is_as_full && std::ranges::includes(known, findings);
}

}  // namespace agentvault::gateway
