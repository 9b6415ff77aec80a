#include "lib/config/text_file.h"

#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "unicode/ucnv.h"
#include "unicode/unistr.h"

namespace agentvault {

std::string DecodeTextFile(absl::string_view bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  int32_t mark = 0;
  UErrorCode error = U_ZERO_ERROR;
  const char* charset =
      ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &error);
  // Other bytes are never altered, since they may be part of a secret.
  if (charset == nullptr || !absl::StartsWith(charset, "UTF-16"))
    return std::string(absl::StripPrefix(bytes, "\uFEFF"));
  std::string text;
  return icu::UnicodeString(bytes.data() + mark, size - mark, charset)
      .toUTF8String(text);
}

std::string NormalizeTextFile(absl::string_view bytes) {
  return absl::StrReplaceAll(DecodeTextFile(bytes),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

absl::StatusOr<std::string> ReadFileOr(const Path& path, std::string absent) {
  absl::StatusOr<std::string> text = ReadFile(path);
  std::error_code ignored;
  if (absl::IsNotFound(text.status()) &&
      !std::filesystem::is_symlink(path, ignored))
    return absent;
  return text;
}

}  // namespace agentvault
