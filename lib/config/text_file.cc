#include "lib/config/text_file.h"

#include <iconv.h>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace agentvault {
namespace {

// Input that is not UTF-16 after all comes back as it was.
std::string FromUtf16(absl::string_view bytes) {
  std::string input(bytes);
  std::string output(input.size() * 2, '\0');
  char* in = input.data();
  char* out = output.data();
  size_t in_left = input.size();
  size_t out_left = output.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  output.resize(output.size() - out_left);
  return in_left == 0 ? output : input;
}

}  // namespace

std::string DecodeTextFile(absl::string_view bytes) {
  const bool wide = absl::StartsWith(bytes, "\xff\xfe") ||
                    absl::StartsWith(bytes, "\xfe\xff");
  const std::string text = wide ? FromUtf16(bytes) : std::string(bytes);
  return std::string(absl::StripPrefix(text, "\xef\xbb\xbf"));
}

std::string NormalizeTextFile(absl::string_view bytes) {
  return absl::StrReplaceAll(DecodeTextFile(bytes),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace agentvault
