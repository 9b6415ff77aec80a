#include "services/executor/egress/request_reader.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/vector_body.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/status.h"

namespace agentvault::executor {
namespace {

namespace http = boost::beast::http;

constexpr size_t kMaxHeadBytes = size_t{32} << 10;

// Beast's string body would reserve whatever length a request claims.
struct GrowingBody {
  using value_type = std::string;

  // The library looks for these names.
  struct reader {  // NOLINT(readability-identifier-naming)
    template <typename Header>
    reader(Header& /*header*/, std::string& text) : body(text) {}

    void init(const boost::optional<uint64_t>& /*length*/,
              boost::beast::error_code& error) {
      error = {};
    }
    size_t put(boost::asio::const_buffer bytes,
               boost::beast::error_code& error) {
      error = {};
      body.append(static_cast<const char*>(bytes.data()), bytes.size());
      return bytes.size();
    }
    void finish(boost::beast::error_code& error) { error = {}; }

    std::string& body;
  };
};

absl::StatusOr<ProxyRequest> Convert(http::request<GrowingBody> message,
                                     size_t header_count) {
  ProxyRequest request{
      .method = std::string(message.method_string()),
      .target = std::string(message.target()),
      .body = std::move(message.body()),
      .keep_alive = message.version() == 11 && message.keep_alive()};
  for (const auto& field : message) {
    request.headers.emplace_back(
        absl::AsciiStrToLower(std::string(field.name_string())), field.value());
  }
  if (request.headers.size() != header_count) return Invalid("it has trailers");
  if (message.count(http::field::host) > 1 ||
      message.count(http::field::content_type) > 1) {
    return Invalid("it has more than one Host or Content-Type header");
  }
  if (message.count(http::field::transfer_encoding) > 0 &&
      !absl::EqualsIgnoreCase(request.Header("transfer-encoding"), "chunked")) {
    return Invalid("its transfer encoding is not chunked");
  }
  return request;
}

}  // namespace

absl::StatusOr<std::optional<ProxyRequest>> RequestReader::Next() {
  budget_ += std::exchange(held_, 0);
  http::request_parser<GrowingBody> parser;
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(max_body_bytes_);

  size_t head_bytes = 0;
  std::optional<size_t> header_count;
  for (bool starved = buffer_.empty(); !parser.is_done();) {
    if (starved) {
      const std::string more = stream_.Read();
      if (more.empty() && !parser.got_some()) return std::nullopt;
      if (more.empty()) return Invalid("it is truncated");
      buffer_ += more;
    }
    // The library bounds neither trailers nor a head that comes in pieces, and
    // throws at a field of 64 KiB.
    const size_t offered = std::min(buffer_.size(), kMaxHeadBytes);
    const bool in_head = !parser.is_header_done();
    boost::beast::error_code error;
    const size_t taken =
        parser.put(boost::asio::const_buffer(buffer_.data(), offered), error);
    if (in_head) head_bytes += taken;
    if (error == http::error::header_limit || head_bytes > kMaxHeadBytes ||
        (offered == kMaxHeadBytes && taken == 0)) {
      return Invalid(
          "its headers, or one of its lines, are longer than 32 KiB");
    }
    if (error == http::error::body_limit) {
      return Invalid("its body is larger than ", max_body_bytes_ >> 20, " MiB");
    }
    if (error && error != http::error::need_more) {
      return Invalid(error.message());
    }
    starved = offered == buffer_.size() &&
              (error == http::error::need_more || taken == offered);
    buffer_.erase(0, taken);

    const int64_t grown = std::ssize(parser.get().body()) - held_;
    held_ += grown;
    const int64_t budget_left = budget_ -= grown;
    if (budget_left < 0 && grown > 0) {
      return Invalid("the step is sending too many large bodies at once");
    }
    if (!parser.is_header_done() || header_count) continue;
    header_count = std::distance(parser.get().begin(), parser.get().end());
    if (!parser.is_done() &&
        boost::beast::iequals(parser.get()[http::field::expect],
                              "100-continue")) {
      stream_.Write("HTTP/1.1 100 Continue\r\n\r\n");
    }
  }
  ASSIGN_OR_RETURN(ProxyRequest request,
                   Convert(parser.release(), header_count.value_or(0)));
  return request;
}

}  // namespace agentvault::executor
