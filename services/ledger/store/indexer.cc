#include "services/ledger/store/indexer.h"

#include <optional>
#include <utility>

#include "lib/access/ownership.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/task/blocks.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

constexpr size_t kMaxCachedTrails = 512;

absl::Status Damaged(uint64_t position, const absl::Status& why) {
  if (why.ok()) return why;
  return absl::DataLossError(absl::StrCat("the commit at position ", position,
                                          " is damaged: ", why.message()));
}

}  // namespace

absl::StatusOr<Record> DecodeStored(const v1::LogEntry& entry) {
  absl::StatusOr<Record> record =
      DecodeCommit(entry.commit(), entry.position());
  RETURN_IF_ERROR(Damaged(entry.position(), record.status()));
  return record;
}

absl::Status ForEachEntry(
    const Reader& reader, const std::string& topic,
    const std::function<absl::Status(const v1::LogEntry&, Record)>& visit) {
  v1::ListCommitsRequest request;
  request.set_topic(topic);
  do {
    ASSIGN_OR_RETURN(const auto page, reader.ListCommits(request));
    for (const v1::LogEntry& entry : page.entries()) {
      ASSIGN_OR_RETURN(Record record, DecodeStored(entry));
      absl::Status visited = visit(entry, std::move(record));
      if (IsTransient(visited)) return visited;
      RETURN_IF_ERROR(Damaged(entry.position(), visited));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::StatusOr<Indexer> Indexer::Open(Store& store) {
  Indexer indexer(store);
  const absl::StatusOr<std::string> version = store.Get(schema::IndexVersion());
  if (!version.ok() || *version != schema::kIndexVersion) {
    RETURN_IF_ERROR(indexer.Rebuild(store));
  }
  ASSIGN_OR_RETURN(const auto counts,
                   store.Scan(schema::EvidenceCounts(), "", 100));
  for (const auto& [name, value] : counts) {
    indexer.evidence_counts_[static_cast<int>(schema::LastNumber(name))] =
        schema::LastNumber(value);
  }
  return indexer;
}

absl::Status Indexer::Rebuild(Store& store) {
  LogInfo("rebuilding the indexes from the log");
  RETURN_IF_ERROR(store.Clear(Table::kIndex));
  RETURN_IF_ERROR(ForEachEntry(
      Reader(store), "", [&](const v1::LogEntry&, const Record& record) {
        Batch batch;
        RETURN_IF_ERROR(Add(record, batch));
        RETURN_IF_ERROR(store.Write(batch, Durability::kBuffered));
        OnBatchesStored();
        return absl::OkStatus();
      }));
  return store.Write(
      {{schema::IndexVersion(), std::string(schema::kIndexVersion)}},
      Durability::kSynced);
}

absl::StatusOr<Trail*> Indexer::LoadTrail(const std::string& task_id) {
  if (const auto cached = trails_.find(task_id); cached != trails_.end()) {
    return &cached->second;
  }
  Trail trail;
  RETURN_IF_ERROR(ForEachEntry(Reader(store_), task_id,
                               [&](const v1::LogEntry&, Record record) {
                                 return trail.Add(std::move(record));
                               }));
  return &(trails_[task_id] = std::move(trail));
}

absl::Status Indexer::Add(const Record& record, Batch& batch) {
  if (!record.commit.task().empty()) RETURN_IF_ERROR(AddToTask(record, batch));
  const std::string position = schema::Number(record.position);
  batch.push_back({schema::Ids() + record.id, position});
  batch.push_back({schema::Topic(TopicOf(record.commit)) + position, ""});
  ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(record.commit.time()));
  times_.Add(record.position, time, batch);
  if (record.commit.has_evidence()) {
    const int block_class = record.commit.evidence().class_();
    batch.push_back({schema::Evidence(0) + position, ""});
    batch.push_back({schema::Evidence(block_class) + position, ""});
    if (IsNewBlock(record.commit)) {
      batch.push_back({schema::EvidenceCounts() + schema::Number(block_class),
                       schema::Number(++evidence_counts_[block_class])});
    }
  }
  return absl::OkStatus();
}

absl::Status Indexer::AddToTask(const Record& record, Batch& batch) {
  const v1::Commit& commit = record.commit;
  const std::string& task_id = commit.task();
  const std::string& request_key = commit.submission().request_key();
  if (!request_key.empty()) {
    absl::Status used = store_.Get(schema::Requests() + request_key).status();
    if (used.ok() || unstored_request_keys_.contains(request_key)) {
      return absl::AlreadyExistsError("another task has this request key");
    }
    if (!absl::IsNotFound(used)) return used;
  }
  ASSIGN_OR_RETURN(Trail* const trail, LoadTrail(task_id));
  const v1::TaskState before =
      trail->empty() ? v1::TASK_STATE_UNSPECIFIED : trail->state();
  RETURN_IF_ERROR(trail->Add(record));
  RETURN_IF_ERROR(tallies_.Add(commit, *trail, before, batch));

  const std::string first = schema::Number(trail->first().position);
  if (commit.has_submission()) {
    batch.push_back({schema::TasksInState(0) + first, task_id});
    batch.push_back({schema::TasksByTime() + (commit.time() + first), task_id});
    const std::string submitter =
        SubmitterSubject(commit.submission().submitter());
    batch.push_back({schema::TasksAbout(submitter) + first, task_id});
  }
  for (const std::string& subject :
       {commit.submission().subject(), commit.submission().memory_key()}) {
    if (!subject.empty())
      batch.push_back({schema::TasksAbout(subject) + first, task_id});
  }
  if (!request_key.empty()) {
    unstored_request_keys_.insert(request_key);
    batch.push_back({schema::Requests() + request_key, task_id});
  }
  if (commit.has_cancellation()) {
    batch.push_back({schema::Cancellations() + task_id, ""});
  }
  if (commit.has_seal()) {
    batch.push_back(
        {schema::Unerased() + schema::Number(record.position), task_id});
  }
  if (commit.has_erasure()) {
    batch.push_back(
        {schema::Erasures(task_id) + schema::Number(record.position), ""});
    batch.push_back({schema::Unpurged() + task_id, ""});
    if (commit.erasure().blobs().empty()) {
      batch.push_back(
          {schema::Unerased() + schema::Number(trail->seal()->position),
           std::nullopt});
    }
  }
  if (trail->state() == before) return absl::OkStatus();
  if (IsAtRest(trail->state()))
    batch.push_back({schema::Leases() + task_id, std::nullopt});
  if (!commit.has_submission()) {
    batch.push_back({schema::TasksInState(before) + first, std::nullopt});
  }
  v1::TaskEntry entry;
  entry.set_task_id(task_id);
  entry.set_state(trail->state());
  entry.set_position(trail->first().position);
  entry.set_create_time(trail->first().commit.time());
  batch.push_back({schema::TasksInState(entry.state()) + first, task_id});
  batch.push_back({schema::Tasks() + task_id, entry.SerializeAsString()});
  return absl::OkStatus();
}

void Indexer::OnBatchesStored() {
  unstored_request_keys_.clear();
  tallies_.OnBatchesStored();
  if (trails_.size() <= kMaxCachedTrails) return;
  std::erase_if(trails_, [](const auto& cached) {
    return cached.second.empty() ||
           cached.second.state() != v1::TASK_STATE_RUNNING;
  });
  if (trails_.size() > kMaxCachedTrails / 2) trails_.clear();
}

}  // namespace agentvault::ledger
