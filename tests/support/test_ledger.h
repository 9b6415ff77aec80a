#ifndef TESTS_SUPPORT_TEST_LEDGER_H_
#define TESTS_SUPPORT_TEST_LEDGER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "lib/access/bootstrap.h"
#include "lib/audit/verifier.h"
#include "lib/base/files.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/ledger.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"

namespace agentvault::testing {

// The commits that a new log starts with.
inline constexpr uint64_t kFirstCommits = 7;

Settings SettingsAt(const Path& home);

// The real ledger, in this process, on a new log in a temporary home.
class TestLedger {
 public:
  explicit TestLedger(const NewLog& log = {}, rocksdb::Env* disk = nullptr);

  ledger::Ledger& operator*() const { return *ledger_; }
  ledger::Ledger* operator->() const { return ledger_.get(); }

  void Close() { ledger_.reset(); }
  absl::Status Reopen(rocksdb::Env* disk = nullptr);

  void Append(const Appends& appends) const;
  // Appends a WholeTask, and returns its id.
  std::string AddTask(const std::string& text = "review this",
                      const std::string& time = "") const;
  // Signs it with the root key, after the root's latest commit.
  absl::Status AppendAsRoot(v1::Commit commit) const;
  // Grants a new key, and retires the old one, which it returns.
  SigningKey Rotate(v1::Role role);

  CheckpointNote Latest() const;
  // With the root key pinned.
  VerifyOptions Options() const;
  std::string Export(const v1::ExportRequest& request) const;

  const Settings& settings() const { return settings_; }
  const RoleKeys& keys() const { return keys_; }

 private:
  Scratch home_;
  Settings settings_ = SettingsAt(home_.path());
  RoleKeys keys_;
  std::unique_ptr<ledger::Ledger> ledger_;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_TEST_LEDGER_H_
