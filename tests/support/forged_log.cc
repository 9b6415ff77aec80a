#include "tests/support/forged_log.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/record/commit.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/store/schema.h"
#include "tests/support/must.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

namespace schema = ledger::schema;

std::unique_ptr<ledger::Store> TakeOver(TestLedger& honest) {
  honest.Close();
  return Must(ledger::Store::Open(honest.settings().LedgerDirectory(),
                                  /*create=*/false));
}

}  // namespace

ledger::Key CommitKey(uint64_t position) {
  return schema::Commits() + schema::Number(position);
}

ForgedLog::ForgedLog(TestLedger& honest)
    : honest_(honest), store_(TakeOver(honest)), reader_(*store_) {}

std::vector<v1::SignedCommit> ForgedLog::Commits() const {
  std::vector<v1::SignedCommit> commits;
  const v1::ListCommitsResponse page = Must(reader_.ListCommits({}));
  for (const v1::LogEntry& entry : page.entries()) {
    commits.push_back(entry.commit());
  }
  return commits;
}

void ForgedLog::Rewrite(const std::vector<v1::SignedCommit>& commits) {
  for (const ledger::Key& prefix :
       {schema::Commits(), ledger::Key{ledger::Table::kIndex, "topic/"}}) {
    for (const ledger::Row& row : Must(store_->Scan(prefix, "", SIZE_MAX))) {
      Put(prefix + row.name, std::nullopt);
    }
  }
  merkle::Frontier tree;
  for (const v1::SignedCommit& commit : commits) {
    const uint64_t position = tree.size();
    Put(CommitKey(position), LeafData(commit));
    Put(schema::Topic(TopicOf(Must(DecodeCommit(commit, position)).commit)) +
            schema::Number(position),
        "");
    int level = 0;
    for (const std::string& hash : tree.Append(LeafHashOf(commit))) {
      Put(schema::TreeNode(level, position >> level), hash);
      ++level;
    }
  }
  const std::string origin = Must(reader_.ReadCheckpoint()).origin;
  Put(schema::Checkpoint(),
      Note::Sign(Checkpoint{origin, tree.size(), tree.Root()}.ToString(),
                 origin, honest_.keys().at(v1::ROLE_LOG)));
}

uint64_t ForgedLog::Smuggle(const v1::AppendRequest& request) {
  const std::string task_id =
      Must(DecodeCommit(request.commit(), 0)).commit.task();
  for (const v1::Blob& blob : request.blobs()) {
    Put(schema::Blob(task_id, BlobHash(blob)), blob.salt() + blob.content());
  }
  std::vector<v1::SignedCommit> commits = Commits();
  commits.push_back(request.commit());
  Rewrite(commits);
  return commits.size() - 1;
}

void ForgedLog::Put(const ledger::Key& key,
                    const std::optional<std::string>& value) {
  Must(store_->Write({{key, value}}, ledger::Durability::kBuffered));
}

std::vector<ledger::Row> ForgedLog::Rows(ledger::Table table) const {
  return Must(store_->Scan({table, ""}, "", SIZE_MAX));
}

}  // namespace agentvault::testing
