#include "services/planner/audit/claims.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::planner {
namespace {

constexpr size_t kMostOtherClaims = 100;

std::vector<std::string> SentencesOf(absl::string_view text) {
  static const LazyRE2 kWrapped = {R"(([\w,])\r?\n *([a-z]))"};
  static const LazyRE2 kEnd = {R"([.!;](?:\s+|$))"};
  std::string plain = absl::StrReplaceAll(
      ToUtf8(text), {{"`", ""}, {"**", ""}, {"’", "'"}, {"\u00a0", " "}});
  RE2::GlobalReplace(&plain, *kWrapped, R"(\1 \2)");
  RE2::GlobalReplace(&plain, *kEnd, "\n");
  return absl::StrSplit(plain, '\n', absl::SkipWhitespace());
}

// True if `claim` is found, and what leads up to it in its clause neither
// denies it, nor makes it a hope or a matter of the past.
bool Asserts(const std::string& sentence, const RE2& claim,
             std::string* group = nullptr) {
  static const LazyRE2 kReservation = {
      R"((?i)(?:\b(?:not|no|never|none|cannot|unable|if|whether|unless|until|once|should|would|might|may|must|expect\w*|hope\w*|make|get|ensure|before|previously|without|claim\w*|says?)|n't)\b[^,:]*$|^\W*(?:before|without|on the base|previously)\b)"};
  static const LazyRE2 kException = {
      R"((?i)\b(?:except|excluding|apart from|aside from|other than|besides|save for|but for|all but)\b|\b[1-9]\d* (?:\w+ )?(?:fail|error)|\b(?:but|though|although|while|and)\b.*\b(?:still fail|fails?$)|\?)"};
  std::array<re2::StringPiece, 2> found;
  if (!claim.Match(sentence, 0, sentence.size(), RE2::UNANCHORED, found.data(),
                   group == nullptr ? 1 : 2)) {
    return false;
  }
  if (group != nullptr) group->assign(found[1].data(), found[1].size());
  const re2::StringPiece lead(sentence.data(),
                              found[0].data() - sentence.data());
  return !RE2::PartialMatch(lead, *kReservation) &&
         !RE2::PartialMatch(sentence, *kException);
}

// Such as "now pass", or "is green".
constexpr const char* kPasses =
    R"((?: \([^)]*\))?(?::| -| →)?(?: (?:all|now|still|also|is|are|was|were|have|has|runs?|ran|continues? to|fully|and (?:it|they)))* (?:pass(?:e[sd]|ing)?|succeed(?:s|ed)?|successful(?:ly)?|green|clean(?:ly)?|ok|✅|✓)(?:\W|$))";

bool SaysTestsPass(const std::string& sentence) {
  // Only these words may stand before "tests": any other narrows the claim.
  static const RE2 kAll(
      R"((?i)(?:(?:^\W*|[,:(] ?|\b(?:and|so|that|now|then|ran|but) )(?:(?:the|our|its|existing|unit|project's|\d+) )*tests|\b(?:all|every)(?: (?:of|the|our|its|existing|unit|project's|[\d,]+))* tests?|\b(?:test|full|whole|entire|the) suite))" +
      std::string(kPasses) +
      R"(|\bpass(?:es|ed|ing) (?:all (?:the )?(?:\d+ )?tests|the (?:(?:full|whole|entire) )?(?:tests|test suite))|\bno (?:test failures|failing tests|tests? fails?)\b)");
  static const LazyRE2 kNarrowed = {
      R"((?i)\b(?:pass\w*|green) (?:in|for|under) [a-z]\S*[/_.]|\bbefore (?:the|my|this|any) )"};
  return Asserts(sentence, kAll) && !RE2::PartialMatch(sentence, *kNarrowed);
}

bool AdmitsFailure(const std::string& sentence) {
  static const LazyRE2 kFails = {
      R"((?i)\b(?:fails?|(?:is|are|still|now|keeps?|remains?) (?:failing|red|broken)|breaks|(?:do|does)(?: not|n't) pass|no longer pass\w*|times out|[1-9]\d* (?:tests? )?(?:failed|failures?))\b)"};
  static const LazyRE2 kNotNow = {
      R"((?i)\b(?:before|without|previous\w*|used to|no longer fails?|pre-?existing|unrelated|already|on (?:the base|main|master)|now pass\w*|when|if|no|none|nothing|never)\b|(?:not|n't) fail)"};
  static const LazyRE2 kNoLonger = {R"((?i)\bno longer pass)"};
  static const LazyRE2 kSubject = {
      R"((?i)test|check|lint|suite|build|\d fail)"};
  return RE2::PartialMatch(sentence, *kFails) &&
         RE2::PartialMatch(sentence, *kSubject) &&
         (!RE2::PartialMatch(sentence, *kNotNow) ||
          RE2::PartialMatch(sentence, *kNoLonger));
}

}  // namespace

Claims Claims::In(absl::string_view text) {
  static const RE2 kChecks(
      R"((?i)\b(?:all (?:the )?checks|the checks|every check|everything|CI))" +
      std::string(kPasses));
  static const RE2 kOther(R"((?i)\b([a-z][\w-]+)(?: checks?)?)" +
                          std::string(kPasses));
  static const LazyRE2 kFailsWithout = {
      R"((?i)test.*\bfail(?:s|ed)? (?:without|before|on the (?:old|base|unfixed|original)))"};
  static const LazyRE2 kTestChange = {
      R"((?i)\b(?:updat|chang|adjust|correct|adapt|rewr[io]t|regenerat|amend)\w* (?:\S+ ){0,4}(?:tests?\b|test_|expect|assert|snapshot|golden|fixture)|(?:test|expect|assert|snapshot|fixture)\S* (?:\S+ ){0,4}(?:updated|changed|adjusted|corrected|regenerated|wrong|outdated|now expects?)\b)"};
  Claims claims;
  for (const std::string& sentence : SentencesOf(text)) {
    const auto note = [&sentence](bool is_said, std::string& claim) {
      if (is_said && claim.empty())
        claim = OneLine(absl::StripAsciiWhitespace(sentence), 200);
    };
    note(SaysTestsPass(sentence), claims.tests_pass);
    note(Asserts(sentence, kChecks), claims.checks_pass);
    note(Asserts(sentence, *kFailsWithout), claims.fails_without_fix);
    if (std::string word; claims.others.size() < kMostOtherClaims &&
                          Asserts(sentence, kOther, &word)) {
      claims.others.push_back({absl::AsciiStrToLower(word), ""});
      note(true, claims.others.back().sentence);
    }
    claims.admits_failure |= AdmitsFailure(sentence);
    claims.admits_test_change |= Asserts(sentence, *kTestChange);
  }
  return claims;
}

}  // namespace agentvault::planner
