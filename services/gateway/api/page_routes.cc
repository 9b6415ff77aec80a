#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "lib/access/ownership.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/crypto/crypto.h"
#include "services/gateway/api/routes.h"
#include "services/gateway/api/slots.h"
#include "services/gateway/web/files.h"

namespace agentvault::gateway {
namespace {

// Codes that a link can carry in place of a token, so that no token is left in
// a terminal or a browser's history. Each works once, within an hour, and is
// kept only in memory. Thread-safe.
class SignInCodes {
 public:
  std::string Issue(std::string token) {
    constexpr size_t kMostCodes = 100;
    std::string code = absl::BytesToHexString(RandomBytes(16));
    const std::scoped_lock lock(mutex_);
    if (by_hash_.size() == kMostCodes) {
      by_hash_.erase(std::ranges::min_element(
          by_hash_, {}, [](const auto& entry) { return entry.second.expiry; }));
    }
    by_hash_[Sha256({code})] = {std::move(token),
                                Clock::now() + std::chrono::hours(1)};
    return code;
  }

  // The token that asked for it, or Unauthenticated.
  absl::StatusOr<std::string> Redeem(const std::string& code) {
    const std::scoped_lock lock(mutex_);
    const auto issued = by_hash_.extract(Sha256({code}));
    if (issued.empty() || issued.mapped().expiry < Clock::now()) {
      return absl::UnauthenticatedError(
          "the sign-in link has been used or has expired; run `agent-vault "
          "open` for a new one");
    }
    return issued.mapped().token;
  }

 private:
  struct Issued {
    std::string token;
    Clock::time_point expiry;
  };

  std::mutex mutex_;
  std::map<std::string, Issued> by_hash_;
};

uint64_t NumberIn(const HttpCall& call, const char* name) {
  const auto found = call.query.find(name);
  uint64_t number = 0;
  return found != call.query.end() && absl::SimpleAtoi(found->second, &number)
             ? number
             : 0;
}

class Page {
 public:
  using Answer = absl::StatusOr<HttpAnswer>;

  explicit Page(const Gateway& gateway) : gateway_(gateway) {}

  Answer IssueCode(const HttpCall& call) {
    const std::string header = call.header("authorization");
    return AsAnswer(
        {{"code", codes_.Issue(std::string(absl::StripAsciiWhitespace(
                      header.substr(header.find(' ')))))}});
  }

  Answer SignIn(const HttpCall& call) {
    ASSIGN_OR_RETURN(const Json body, ParseJson(call.body));
    ASSIGN_OR_RETURN(const std::string token,
                     codes_.Redeem(TextOf(body, "code")));
    return AsAnswer({{"token", token}});
  }

  Answer Trail(const HttpCall& call) {
    ASSIGN_OR_RETURN(const std::string task_id,
                     Resolve(call, "Ledger.ListCommits", call.tail));
    const std::shared_ptr<void> slot = watchers_.Take();
    uint64_t next = NumberIn(call, "from");
    Json commits = Json::array();
    const auto add = [&](const Record& record) {
      const std::string kind = KindOf(record.commit);
      Json fields = ToCompactJson(record.commit);
      commits.push_back({{"id", record.id},
                         {"position", record.position},
                         {"kind", kind},
                         {"time", record.commit.time()},
                         {"author", record.commit.author()},
                         {"parents", fields.value("parents", Json::array())},
                         {"body", std::move(fields[kind])}});
      next = record.position + 1;
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(ReadTopic(
        gateway_.ledger, task_id, add, next,
        Millis(slot ? std::min<uint64_t>(NumberIn(call, "wait_ms"), 2000)
                    : 0)));
    return AsAnswer({{"task_id", task_id},
                     {"commits", commits},
                     {"next", next},
                     {"crowded", slot == nullptr}});
  }

  Answer Blob(const HttpCall& call) const {
    const size_t slash = call.tail.find('/');
    v1::GetBlobRequest request;
    ASSIGN_OR_RETURN(
        *request.mutable_task_id(),
        Resolve(call, "Ledger.GetBlob", call.tail.substr(0, slash)));
    request.set_hash(ToUtf8(call.tail.substr(slash + 1)));
    ASSIGN_OR_RETURN(const v1::Blob blob, gateway_.ledger.GetBlob(request));
    if (BlobHash(blob) != request.hash())
      return absl::DataLossError("the blob is damaged");
    return AsAnswer(
        {{"size", blob.content().size()}, {"text", ToUtf8(blob.content())}});
  }

  Answer Verify(const HttpCall& call) {
    ASSIGN_OR_RETURN(const std::shared_ptr<void> slot, TakeVerifierSlot(call));
    ASSIGN_OR_RETURN(const std::string task_id,
                     Resolve(call, "Ledger.Verify", call.tail));
    ASSIGN_OR_RETURN(const v1::Verdict verdict, gateway_.Verify(task_id));
    return AsAnswer(ToFullJson(verdict));
  }

  Answer Receipt(const HttpCall& call) {
    constexpr size_t kMaxBytes = size_t{128} << 20;
    ASSIGN_OR_RETURN(const std::shared_ptr<void> slot, TakeVerifierSlot(call));
    v1::ExportRequest request;
    ASSIGN_OR_RETURN(*request.mutable_task_id(),
                     Resolve(call, "Ledger.GetBlobs", call.tail));
    // With no content, it holds hashes only.
    if (const auto asked = call.query.find("content");
        asked != call.query.end()) {
      const auto content = ParseEnum<v1::Content>(asked->second);
      RETURN_IF_ERROR(Annotate(content.status(), "content"));
      request.set_content(*content);
    }
    HttpAnswer answer{"", "application/x-ndjson",
                      request.task_id() + ".receipt"};
    RETURN_IF_ERROR(
        gateway_.ledger.Export(request, [&answer](const v1::FileChunk& chunk) {
          answer.body += chunk.data();
          return answer.body.size() > kMaxBytes
                     ? absl::OutOfRangeError(
                           "the receipt is larger than 128 MiB; use "
                           "`agent-vault export`")
                     : absl::OkStatus();
        }));
    return answer;
  }

 private:
  // The gateway reads the ledger in its own name, so the caller's limits are
  // applied here. `rule` is the route's.
  absl::StatusOr<std::string> Resolve(const HttpCall& call, const char* rule,
                                      const std::string& prefix) const {
    ASSIGN_OR_RETURN(
        const v1::TaskEntry entry,
        FindTaskFor(gateway_.ledger, call.caller, rule, ToUtf8(prefix)));
    return entry.task_id();
  }

  absl::StatusOr<std::shared_ptr<void>> TakeVerifierSlot(const HttpCall& call) {
    if (call.tail.empty()) return Invalid("task_id: is required");
    if (std::shared_ptr<void> slot = verifiers_.Take()) return slot;
    return absl::ResourceExhaustedError(
        "too many verifications are running; try again shortly");
  }

  const Gateway& gateway_;
  SignInCodes codes_;
  Slots watchers_{24};
  Slots verifiers_{4};
};

std::string TypeOf(const Path& file) {
  static const std::map<std::string, std::string> kTypes = {
      {".html", "text/html"},
      {".css", "text/css"},
      {".js", "text/javascript"},
      {".svg", "image/svg+xml"}};
  return kTypes.at(file.extension()) + "; charset=utf-8";
}

absl::StatusOr<HttpAnswer> ServeFile(const std::string& name) {
  const auto file = WebFiles().find(name);
  if (file == WebFiles().end())
    return NotFound("the web page has no file ", OneLine(name, 100));
  return HttpAnswer{file->second, TypeOf(name)};
}

}  // namespace

Routes PageRoutes(const Gateway& gateway) {
  const auto page = std::make_shared<Page>(gateway);
  return {
      {"GET", "/web/", nullptr,
       [](const HttpCall& call) { return ServeFile(call.tail); }},
      {"GET", "/", nullptr,
       [](const HttpCall&) { return ServeFile("index.html"); }},
      {"POST", "/sign-in-codes", "Gateway.GetReport",
       std::bind_front(&Page::IssueCode, page)},
      {"POST", "/sign-in", nullptr, std::bind_front(&Page::SignIn, page), 1024},
      {"GET", "/whoami", "Gateway.GetEndpoints",
       [](const HttpCall& call) { return AsAnswer(ToFullJson(call.caller)); }},
      {"GET", "/trail/", "Ledger.ListCommits",
       std::bind_front(&Page::Trail, page)},
      {"GET", "/blob/", "Ledger.GetBlob", std::bind_front(&Page::Blob, page)},
      {"GET", "/verify/", "Ledger.Verify",
       std::bind_front(&Page::Verify, page)},
      {"GET", "/receipt/", "Ledger.GetBlobs",
       std::bind_front(&Page::Receipt, page)},
  };
}

}  // namespace agentvault::gateway
