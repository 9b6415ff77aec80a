#include "lib/config/text_file.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_replace.h"
#include "unicode/ucnv.h"
#include "unicode/unistr.h"

namespace agentvault {

std::string DecodeTextFile(absl::string_view bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  int32_t mark = 0;
  UErrorCode error = U_ZERO_ERROR;
  // With a fourth byte, ICU would take text that starts "+/v8" for UTF-7.
  const char* charset = ucnv_detectUnicodeSignature(
      bytes.data(), std::min(size, 3), &mark, &error);
  if (charset == nullptr) return std::string(bytes);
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
