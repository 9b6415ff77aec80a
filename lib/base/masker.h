#ifndef LIB_BASE_MASKER_H_
#define LIB_BASE_MASKER_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault {

// Finds literal echoes of secrets: as they are, in a JSON string or a URL, or
// anywhere within base64. It cannot find what was changed in any other way.
// Thread-safe.
class Masker {
 public:
  // Shorter ones are ignored: they would mangle ordinary text, and give
  // themselves away by doing so.
  static constexpr size_t kShortestSecret = 12;

  explicit Masker(const std::vector<std::string>& secrets = {});

  bool Finds(absl::string_view text) const;
  // Each byte of an echo becomes '*', so every length and offset still holds.
  std::string Mask(absl::string_view text) const;

  // Masks text that comes in pieces. One thread at a time. The masker must
  // outlive it.
  class Stream {
   public:
    explicit Stream(const Masker& masker) : masker_(masker) {}

    // Returns what is ready. It always holds back the same amount, so its
    // timing says nothing of a secret.
    std::string Add(absl::string_view piece);
    std::string Finish() { return std::exchange(held_, {}); }

   private:
    const Masker& masker_;
    std::string held_;
  };

 private:
  void Overwrite(std::string& text) const;

  std::vector<std::string> forms_;  // Longest first.
};

}  // namespace agentvault

#endif  // LIB_BASE_MASKER_H_
