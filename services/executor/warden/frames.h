// The channel's framing: a 4-byte big-endian length, then a message.

#ifndef SERVICES_EXECUTOR_WARDEN_FRAMES_H_
#define SERVICES_EXECUTOR_WARDEN_FRAMES_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "google/protobuf/message_lite.h"

namespace agentvault::warden {

inline uint32_t ReadBigEndian32(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) {
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

inline std::string Frame(const google::protobuf::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  std::string frame;
  for (const int shift : {24, 16, 8, 0}) {
    frame += static_cast<char>(size >> shift);
  }
  message.AppendToString(&frame);
  return frame;
}

class FrameReader {
 public:
  enum class Result : uint8_t { kMessage, kNeedMore, kMalformed };

  void Add(std::string_view bytes) { buffer_ += bytes; }

  Result Next(google::protobuf::MessageLite& message) {
    constexpr uint32_t kMaxFrameBytes = 16 << 20;
    if (buffer_.size() < 4) return Result::kNeedMore;
    const uint32_t size = ReadBigEndian32(buffer_);
    if (size > kMaxFrameBytes) return Result::kMalformed;
    if (buffer_.size() - 4 < size) return Result::kNeedMore;
    const bool parsed =
        message.ParseFromArray(&buffer_[4], static_cast<int>(size));
    buffer_.erase(0, 4 + size);
    return parsed ? Result::kMessage : Result::kMalformed;
  }

 private:
  std::string buffer_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_FRAMES_H_
