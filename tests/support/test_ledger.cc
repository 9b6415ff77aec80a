#include "tests/support/test_ledger.h"

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/access/bootstrap.h"
#include "lib/audit/verifier.h"
#include "lib/base/files.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/signed_note.h"
#include "tests/support/must.h"
#include "tests/support/task_writer.h"

namespace agentvault::testing {

Settings SettingsAt(const Path& home) {
  return Must(Settings::From(
      {{"AGENT_VAULT_HOME", home}, {"AGENT_VAULT_MIN_FREE_MIB", "0"}}));
}

TestLedger::TestLedger(const NewLog& log, rocksdb::Env* disk) {
  Must(CreateLog(settings_, log));
  keys_ = LoadKeys(settings_);
  Must(Reopen(disk));
}

absl::Status TestLedger::Reopen(rocksdb::Env* disk) {
  Close();
  ASSIGN_OR_RETURN(ledger_, ledger::Ledger::Open(settings_, disk));
  return absl::OkStatus();
}

void TestLedger::Append(const Appends& appends) const {
  for (const v1::AppendRequest& request : appends) {
    Must(ledger_->Append(request));
  }
}

std::string TestLedger::AddTask(const std::string& text,
                                const std::string& time) const {
  const TaskWriter task = WholeTask(keys_, text, time);
  Append(task.appends());
  return task.task_id();
}

absl::Status TestLedger::AppendAsRoot(v1::Commit commit) const {
  std::string head;
  RETURN_IF_ERROR(ReadTopic(*ledger_, "keys", [&head](const Record& record) {
    head = record.id;
    return absl::OkStatus();
  }));
  commit.add_parents(head);
  v1::AppendRequest request;
  *request.mutable_commit() =
      SignCommit(std::move(commit), keys_.at(v1::ROLE_ROOT));
  return ledger_->Append(request).status();
}

SigningKey TestLedger::Rotate(v1::Role role) {
  const SigningKey fresh = SigningKey::Generate();
  v1::Commit commit;
  commit.mutable_key_grant()->set_role(role);
  commit.mutable_key_grant()->set_key(fresh.public_key().ToString());
  Must(AppendAsRoot(commit));
  Must(WriteFile(settings_.KeyFile(NameOf(role)), fresh.ToPem()));
  SigningKey old = std::exchange(keys_.at(role), fresh);
  commit.mutable_key_retirement()->set_key(old.public_key().ToString());
  Must(AppendAsRoot(commit));
  return old;
}

CheckpointNote TestLedger::Latest() const {
  return Must(CheckpointNote::Parse(Must(ledger_->GetCheckpoint({})).note()));
}

VerifyOptions TestLedger::Options() const {
  VerifyOptions options;
  options.root_key =
      Must(VerifierKey::Parse(Must(ReadFile(settings_.RootKeyFile()))));
  return options;
}

std::string TestLedger::Export(const v1::ExportRequest& request) const {
  std::string receipt;
  Must(ledger_->Export(request, [&receipt](absl::string_view bytes) {
    absl::StrAppend(&receipt, bytes);
    return absl::OkStatus();
  }));
  return receipt;
}

}  // namespace agentvault::testing
