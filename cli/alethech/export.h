#ifndef CLI_ALETHECH_EXPORT_H_
#define CLI_ALETHECH_EXPORT_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"

namespace agentvault::cli::alethech {

// Writes verified commits as an alethech store: a MemoryCommit for each, which
// holds our signed bytes, and an EvidenceCommit for each block and result.
// Without Finish it leaves nothing.
class Exporter {
 public:
  // alethech needs records signed in its own form. `key_file` holds the key for
  // that, and is made if it is absent. `log` must outlive the exporter.
  static absl::StatusOr<Exporter> Start(const Path& out, const Path& key_file,
                                        LogReader& log);

  Exporter(Exporter&& other) noexcept = default;
  ~Exporter();

  absl::Status Add(const Record& record, const v1::SignedCommit& bytes);
  absl::Status Finish();

 private:
  Exporter(Path out, SigningKey key, LogReader& log);

  absl::StatusOr<std::string> AddEvidence(const Record& record);
  absl::StatusOr<std::string> Write(const char* directory,
                                    const std::string& type, Json members);
  absl::Status Put(const Path& name, absl::string_view content) const;

  Path out_;
  Path staging_;  // Empty once moved from.
  SigningKey key_;
  LogReader& log_;
  std::string agent_;
  std::string head_;
  std::map<std::string, uint64_t> counts_;  // By directory.
  uint64_t artifact_bytes_ = 0;
};

}  // namespace agentvault::cli::alethech

#endif  // CLI_ALETHECH_EXPORT_H_
