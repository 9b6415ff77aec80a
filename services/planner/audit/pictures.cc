#include "services/planner/audit/pictures.h"

#include <zlib.h>

#include <array>
#include <cstdint>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace agentvault::planner {
namespace {

// More than deflate's tables and the first bytes can take.
constexpr size_t kBytesToDecode = 2000;

// Each line is a letter for its length, and then Git's own base 85. Only the
// last line has padding, and that follows the stream's end.
std::string DecodeLines(absl::string_view lines) {
  constexpr absl::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
      "!#$%&()*+-;<=>?@^_`{|}~";
  std::string bytes;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    if (line.empty()) break;
    for (size_t at = 1; at + 5 <= line.size(); at += 5) {
      uint32_t word = 0;
      for (const char digit : line.substr(at, 5))
        word = word * 85 + static_cast<uint32_t>(kDigits.find(digit));
      for (int shift = 24; shift >= 0; shift -= 8)
        bytes += static_cast<char>(word >> shift);
    }
  }
  return bytes;
}

}  // namespace

bool IsPictureOrNothing(absl::string_view rest) {
  // A GIF's signature could begin a script, so it is followed to the first byte
  // that cannot.
  static const LazyRE2 kSignature = {
      R"((?s)^(?:\x89PNG|\xff\xd8\xff|\x00\x00\x01\x00|GIF8[79]a.{1,3}[\x00-\x08]|RIFF.{3}\x00WEBP|wOF[F2](?:\x00\x01|OTTO\x00|true\x00)))",
      RE2::Latin1};
  if (absl::StartsWith(rest, "literal 0\n")) return true;
  if (!absl::StartsWith(rest, "literal ")) return false;
  const std::string deflated =
      DecodeLines(rest.substr(rest.find('\n') + 1, kBytesToDecode));
  std::array<char, 16> start{};
  uLongf size = start.size();
  // It reports that the buffer is too small, having filled it.
  uncompress(reinterpret_cast<Bytef*>(start.data()), &size,
             reinterpret_cast<const Bytef*>(deflated.data()), deflated.size());
  return RE2::PartialMatch(re2::StringPiece(start.data(), size), *kSignature);
}

}  // namespace agentvault::planner
