#ifndef TESTS_SUPPORT_TEXT_STREAM_H_
#define TESTS_SUPPORT_TEXT_STREAM_H_

#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "services/executor/sandbox/stream.h"

namespace agentvault::testing {

// A step's connection that gives its text a few bytes at a time.
class TextStream : public executor::Stream {
 public:
  explicit TextStream(std::string text, size_t piece = 7)
      : text_(std::move(text)), piece_(piece) {}

  std::string Read() override {
    std::string bytes = text_.substr(read_, piece_);
    read_ += bytes.size();
    return bytes;
  }

  bool Write(absl::string_view /*bytes*/) override { return true; }

 private:
  const std::string text_;
  const size_t piece_;
  size_t read_ = 0;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_TEXT_STREAM_H_
