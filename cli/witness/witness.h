#ifndef CLI_WITNESS_WITNESS_H_
#define CLI_WITNESS_WITNESS_H_

#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"
#include "lib/crypto/crypto.h"
#include "lib/tlog/signed_note.h"
#include "lib/tlog/witness_request.h"

namespace agentvault::cli {

// A witness of the C2SP tlog-witness protocol, without the HTTP. It cosigns a
// checkpoint only if it grew from the last one that it cosigned for that log.
// Thread-safe.
class Witness {
 public:
  struct Reply {
    int status;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
  };

  // Gives the keys of the logs to witness. A key's name is its log's origin.
  using TrustedKeys = std::function<absl::StatusOr<std::vector<VerifierKey>>()>;

  // It keeps its state in `directory`, which no other witness may use at the
  // same time.
  Witness(std::string name, SigningKey key, Path directory, TrustedKeys trusted)
      : name_(std::move(name)),
        key_(std::move(key)),
        directory_(std::move(directory)),
        trusted_(std::move(trusted)) {}

  Reply AddCheckpoint(absl::string_view body);

  // `log_id` is as WitnessLogId gives it.
  Reply GetCheckpoint(const std::string& log_id) const;

 private:
  absl::StatusOr<Reply> CheckAndCosign(const WitnessRequest& request);

  const std::string name_;
  const SigningKey key_;
  const Path directory_;
  const TrustedKeys trusted_;
  std::mutex mutex_;
};

}  // namespace agentvault::cli

#endif  // CLI_WITNESS_WITNESS_H_
