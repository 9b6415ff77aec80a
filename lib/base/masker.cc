#include "lib/base/masker.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "lib/base/json.h"

namespace agentvault {
namespace {

std::string PercentEncoded(const std::string& text) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = absl::ascii_isalnum(c) || absl::StrContains("-._~", c);
    encoded += plain ? std::string(1, c)
                     : absl::StrFormat("%%%02X", static_cast<unsigned char>(c));
  }
  return encoded;
}

// The characters that depend on `text` alone, when `offset` other bytes come
// before it.
std::string Base64Core(const std::string& text, size_t offset) {
  const size_t first = (offset * 8 + 5) / 6;
  const size_t end = (offset + text.size()) * 8 / 6;
  return absl::Base64Escape(std::string(offset, '\0') + text)
      .substr(first, end - first);
}

// memmem is several times faster than std::string::find on binary data.
size_t Find(absl::string_view text, const std::string& form, size_t from) {
  const void* found =
      memmem(text.data() + from, text.size() - from, form.data(), form.size());
  return found == nullptr ? std::string::npos
                          : static_cast<const char*>(found) - text.data();
}

}  // namespace

Masker::Masker(const std::vector<std::string>& secrets) {
  std::set<std::string> forms;
  for (const std::string& secret : secrets) {
    if (secret.size() < kShortestSecret) continue;
    const std::string quoted = DumpJson(secret);
    const std::string in_json = quoted.substr(1, quoted.size() - 2);
    forms.insert({secret, in_json, absl::StrReplaceAll(in_json, {{"/", "\\/"}}),
                  PercentEncoded(secret), Base64Core(secret, 0),
                  Base64Core(secret, 1), Base64Core(secret, 2)});
  }
  forms_.assign(forms.begin(), forms.end());
  std::ranges::sort(forms_, std::greater(), &std::string::size);
}

bool Masker::Finds(absl::string_view text) const {
  return !text.empty() &&
         std::ranges::any_of(forms_, [text](const std::string& form) {
           return Find(text, form, 0) != std::string::npos;
         });
}

void Masker::Overwrite(std::string& text) const {
  for (const std::string& form : forms_) {
    for (size_t at = 0; (at = Find(text, form, at)) != std::string::npos;
         at += form.size()) {
      std::fill_n(&text[at], form.size(), '*');
    }
  }
}

std::string Masker::Mask(absl::string_view text) const {
  std::string masked(text);
  Overwrite(masked);
  return masked;
}

std::string Masker::Stream::Add(absl::string_view piece) {
  std::string text = absl::StrCat(held_, piece);
  masker_.Overwrite(text);
  const size_t keep = masker_.forms_.empty()
                          ? 0
                          : std::min(text.size(), masker_.forms_[0].size() - 1);
  held_ = text.substr(text.size() - keep);
  text.erase(text.size() - keep);
  return text;
}

}  // namespace agentvault
