#include "services/ledger/store/reader.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/record/commit.h"
#include "services/ledger/store/schema.h"
#include "services/ledger/store/time_index.h"

namespace agentvault::ledger {
namespace {

constexpr size_t kMaxPageSize = 1000;
constexpr size_t kMaxPageBytes = size_t{2} << 20;
constexpr absl::string_view kTokenPrefix = "page:";

struct Page {
  std::vector<Row> rows;
  std::string next_token;
};

// `from` is where the first page starts.
template <typename Request>
absl::StatusOr<Page> ReadPage(const Store& store, const Key& prefix,
                              const Request& request, Order order,
                              std::string from = "") {
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(from, OpenPageToken(request.page_token()));
  }
  const size_t size = PageSize(request.page_size());
  Page page;
  ASSIGN_OR_RETURN(page.rows, store.Scan(prefix, from, size + 1, order));
  if (page.rows.size() > size) {
    page.next_token = MakePageToken(page.rows.back().name);
    page.rows.pop_back();
  }
  return page;
}

v1::LogEntry MakeEntry(uint64_t position, std::string leaf) {
  v1::LogEntry entry;
  entry.set_position(position);
  entry.mutable_commit()->set_signature(leaf.substr(0, kSignatureSize));
  entry.mutable_commit()->set_data(std::move(leaf.erase(0, kSignatureSize)));
  return entry;
}

// Rows of the log hold their commit; rows of an index only point to one.
absl::StatusOr<v1::ListCommitsResponse> ToCommits(const Reader& reader,
                                                  Page page, bool from_index) {
  v1::ListCommitsResponse response;
  response.set_next_page_token(page.next_token);
  size_t bytes = 0;
  for (auto& [name, value] : page.rows) {
    if (bytes > kMaxPageBytes) {
      response.set_next_page_token(MakePageToken(name));
      break;
    }
    const uint64_t position = schema::LastNumber(name);
    ASSIGN_OR_RETURN(v1::LogEntry entry,
                     from_index ? reader.EntryAt(position)
                                : MakeEntry(position, std::move(value)));
    bytes += entry.commit().data().size();
    *response.add_entries() = std::move(entry);
  }
  return response;
}

// Each level's hashes lie side by side, so a page costs one scan for each.
absl::Status AddTreeHashes(const Store& store, v1::ListCommitsResponse& page) {
  if (page.entries().empty()) return absl::OkStatus();
  const uint64_t start = page.entries(0).position();
  const uint64_t end = page.entries().rbegin()->position() + 1;
  for (int level = 0; level < 64 && start >> level != end >> level; ++level) {
    ASSIGN_OR_RETURN(
        std::vector<Row> rows,
        store.Scan(schema::TreeLevel(level), schema::Number(start >> level),
                   std::min((end >> level) - (start >> level), kMaxPageSize)));
    auto row = rows.begin();
    for (v1::LogEntry& entry : *page.mutable_entries()) {
      if (std::countr_one(entry.position()) < level) continue;
      const std::string name = schema::Number(entry.position() >> level);
      while (row != rows.end() && row->name < name) ++row;
      entry.add_tree_hashes(
          row != rows.end() && row->name == name ? std::move(row->value) : "");
    }
  }
  return absl::OkStatus();
}

// For a row whose absence means damage.
absl::StatusOr<std::string> GetRequired(const Store& store, const Key& key,
                                        absl::string_view what) {
  absl::StatusOr<std::string> value = store.Get(key);
  if (absl::IsNotFound(value.status())) {
    return absl::DataLossError(
        absl::StrCat(what, " is missing from the ledger's database"));
  }
  if (!value.ok()) return Annotate(value.status(), what);
  return value;
}

absl::Status PastTheEnd(const Checkpoint& checkpoint) {
  return absl::OutOfRangeError(
      absl::StrCat("the log has only ", checkpoint.size, " commits"));
}

v1::Proof ToProof(const merkle::Hashes& hashes) {
  v1::Proof proof;
  proof.mutable_hashes()->Assign(hashes.begin(), hashes.end());
  return proof;
}

}  // namespace

size_t PageSize(uint32_t requested) {
  return requested == 0 ? kMaxPageSize
                        : std::min<size_t>(requested, kMaxPageSize);
}

std::string MakePageToken(const std::string& name) {
  return absl::WebSafeBase64Escape(absl::StrCat(kTokenPrefix, name));
}

absl::StatusOr<std::string> OpenPageToken(const std::string& token) {
  std::string name;
  if (!absl::WebSafeBase64Unescape(token, &name) ||
      !absl::StartsWith(name, kTokenPrefix)) {
    return Invalid("page_token: the token did not come from an earlier page");
  }
  return name.substr(kTokenPrefix.size());
}

absl::StatusOr<v1::ListCommitsResponse> Reader::ListCommits(
    const v1::ListCommitsRequest& request) const {
  const bool by_topic = !request.topic().empty();
  ASSIGN_OR_RETURN(
      Page page,
      ReadPage(
          store_, by_topic ? schema::Topic(request.topic()) : schema::Commits(),
          request,
          request.newest_first() ? Order::kDescending : Order::kAscending,
          request.newest_first() ? ""
                                 : schema::Number(request.start_position())));
  const std::string end = schema::Number(request.end_position());
  if (request.end_position() > 0 && !request.newest_first() &&
      std::erase_if(page.rows,
                    [&end](const Row& row) { return row.name >= end; }) > 0) {
    page.next_token.clear();
  }
  ASSIGN_OR_RETURN(v1::ListCommitsResponse response,
                   ToCommits(*this, std::move(page), by_topic));
  if (request.with_tree_hashes() && !by_topic && !request.newest_first()) {
    RETURN_IF_ERROR(AddTreeHashes(store_, response));
  }
  return response;
}

absl::StatusOr<v1::ListCommitsResponse> Reader::ListEvidence(
    const v1::ListEvidenceRequest& request) const {
  ASSIGN_OR_RETURN(const Page page,
                   ReadPage(store_, schema::Evidence(request.class_()), request,
                            Order::kDescending));
  return ToCommits(*this, page, /*from_index=*/true);
}

absl::StatusOr<v1::LogEntry> Reader::EntryAt(uint64_t position) const {
  const absl::StatusOr<std::string> leaf =
      store_.Get(schema::Commits() + schema::Number(position));
  if (leaf.ok()) return MakeEntry(position, *leaf);
  if (!absl::IsNotFound(leaf.status())) {
    return Annotate(leaf.status(),
                    absl::StrCat("the commit at position ", position));
  }
  v1::LogEntry gap;
  gap.set_position(position);
  return gap;
}

absl::StatusOr<v1::BlobResult> Reader::FindBlob(const std::string& task_id,
                                                const std::string& hash) const {
  v1::BlobResult result;
  absl::StatusOr<std::string> stored = store_.Get(schema::Blob(task_id, hash));
  if (stored.ok()) {
    result.mutable_blob()->set_salt(stored->substr(0, kSaltSize));
    result.mutable_blob()->set_content(std::move(stored->erase(0, kSaltSize)));
    return result;
  }
  if (!absl::IsNotFound(stored.status())) return stored.status();
  // The latest, since a blob that came late is not covered by an earlier one.
  ASSIGN_OR_RETURN(
      const auto erasures,
      store_.Scan(schema::Erasures(task_id), "", SIZE_MAX, Order::kDescending));
  for (const Row& row : erasures) {
    ASSIGN_OR_RETURN(v1::LogEntry entry, EntryAt(schema::LastNumber(row.name)));
    if (!Erases(DecodeCommit(entry.commit(), 0).value_or(Record()), hash)) {
      continue;
    }
    *result.mutable_erasure() = std::move(entry);
    break;
  }
  return result;
}

absl::StatusOr<v1::Blob> Reader::GetBlob(const std::string& task_id,
                                         const std::string& hash) const {
  ASSIGN_OR_RETURN(v1::BlobResult result, FindBlob(task_id, hash));
  if (result.has_blob()) return std::move(*result.mutable_blob());
  if (result.has_erasure()) {
    return Precondition("the blob was erased at position ",
                        result.erasure().position());
  }
  return NotFound("the task has no blob ", OneLine(hash, 80));
}

absl::StatusOr<v1::GetBlobsResponse> Reader::GetBlobs(
    const v1::GetBlobsRequest& request) const {
  if (std::cmp_greater(request.blobs_size(), kMaxPageSize)) {
    return Invalid("blobs: a request can list at most ", kMaxPageSize,
                   " of them");
  }
  v1::GetBlobsResponse response;
  size_t bytes = 0;
  for (const v1::GetBlobRequest& blob : request.blobs()) {
    if (bytes > kMaxPageBytes) break;
    ASSIGN_OR_RETURN(*response.add_results(),
                     FindBlob(blob.task_id(), blob.hash()));
    bytes += response.results().rbegin()->ByteSizeLong();
  }
  return response;
}

absl::StatusOr<v1::Range> Reader::FindRange(
    const v1::TimeRange& request) const {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, ReadCheckpoint());
  absl::Time from = absl::InfinitePast();
  absl::Time until = absl::InfiniteFuture();
  if (!request.from().empty()) {
    ASSIGN_OR_RETURN(from, ParseTimestamp(request.from()));
  }
  if (!request.until().empty()) {
    ASSIGN_OR_RETURN(until, ParseTimestamp(request.until()));
  }
  if (until < from) return Invalid("the time range ends before it starts");
  return FindTimeRange(store_, checkpoint.size, from, until);
}

absl::StatusOr<v1::TaskEntry> Reader::TaskById(
    const std::string& task_id) const {
  ASSIGN_OR_RETURN(const std::string stored,
                   GetRequired(store_, schema::Tasks() + task_id,
                               "the index entry of task " + task_id));
  v1::TaskEntry entry;
  if (entry.ParseFromString(stored)) return entry;
  return absl::DataLossError("the index of tasks is damaged");
}

absl::StatusOr<v1::TaskEntry> Reader::FindTask(
    const v1::FindTaskRequest& request) const {
  if (request.has_request_key()) {
    ASSIGN_OR_RETURN(const std::string task_id,
                     store_.Get(schema::Requests() + request.request_key()));
    return TaskById(task_id);
  }
  const std::string prefix = absl::AsciiStrToLower(request.task_id());
  if (prefix.empty()) return Invalid("task_id: a task id is required");
  ASSIGN_OR_RETURN(const auto rows,
                   store_.Scan(schema::Tasks() + prefix, "", 2));
  if (rows.empty()) {
    return NotFound("no task has the id '", OneLine(prefix, 80), "'");
  }
  if (rows.size() > 1) {
    return Invalid("more than one task's id starts with '", prefix,
                   "'; give more of the id");
  }
  return TaskById(prefix + rows[0].name);
}

absl::StatusOr<v1::ListTaskEntriesResponse> Reader::ListTaskEntries(
    const v1::ListTaskEntriesRequest& request) const {
  std::string since;
  if (!request.since().empty()) {
    ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(request.since()));
    since = Timestamp(time);
  }
  if (!request.subject().empty()) return ListTasksAbout(request, since);
  const bool any_state = request.state() == v1::TASK_STATE_UNSPECIFIED;
  const bool by_time = !since.empty() && any_state;
  const Key index =
      by_time ? schema::TasksByTime() : schema::TasksInState(request.state());
  ASSIGN_OR_RETURN(const Page page,
                   ReadPage(store_, index, request, Order::kDescending));
  v1::ListTaskEntriesResponse response;
  for (const Row& row : page.rows) {
    ASSIGN_OR_RETURN(v1::TaskEntry entry, TaskById(row.value));
    if (entry.create_time() >= since) {
      *response.add_tasks() = std::move(entry);
    } else if (by_time) {
      return response;
    }
  }
  response.set_next_page_token(page.next_token);
  return response;
}

// No index has both a subject and a state, so it reads on until a page is full.
absl::StatusOr<v1::ListTaskEntriesResponse> Reader::ListTasksAbout(
    v1::ListTaskEntriesRequest request, const std::string& since) const {
  v1::ListTaskEntriesResponse response;
  do {
    ASSIGN_OR_RETURN(const Page page,
                     ReadPage(store_, schema::TasksAbout(request.subject()),
                              request, Order::kDescending));
    for (const Row& row : page.rows) {
      ASSIGN_OR_RETURN(v1::TaskEntry entry, TaskById(row.value));
      if (entry.create_time() < since ||
          (request.state() != v1::TASK_STATE_UNSPECIFIED &&
           request.state() != entry.state())) {
        continue;
      }
      if (std::cmp_equal(response.tasks_size(),
                         PageSize(request.page_size()))) {
        response.set_next_page_token(MakePageToken(row.name));
        return response;
      }
      *response.add_tasks() = std::move(entry);
    }
    request.set_page_token(page.next_token);
  } while (!request.page_token().empty());
  return response;
}

absl::StatusOr<v1::SignedCheckpoint> Reader::GetCheckpoint() const {
  v1::SignedCheckpoint checkpoint;
  ASSIGN_OR_RETURN(const std::string note,
                   GetRequired(store_, schema::Checkpoint(), "the checkpoint"));
  checkpoint.set_note(ToUtf8(note));
  return checkpoint;
}

absl::StatusOr<Checkpoint> Reader::ReadCheckpoint(
    v1::SignedCheckpoint* note) const {
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest, GetCheckpoint());
  if (note != nullptr) *note = latest;
  // The text comes first, so the note parses as a checkpoint.
  absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Parse(latest.note());
  if (checkpoint.ok()) return checkpoint;
  return absl::DataLossError("the stored checkpoint is damaged");
}

merkle::NodeReader Reader::Nodes() const {
  return [this](int level, uint64_t index) {
    return GetRequired(store_, schema::TreeNode(level, index), "a tree hash");
  };
}

absl::StatusOr<v1::GetInclusionProofsResponse> Reader::GetInclusionProofs(
    const v1::GetInclusionProofsRequest& request) const {
  if (request.positions().size() > static_cast<int>(kMaxPageSize)) {
    return Invalid("positions: a request can list at most ", kMaxPageSize,
                   " of them");
  }
  v1::GetInclusionProofsResponse response;
  ASSIGN_OR_RETURN(
      const Checkpoint checkpoint,
      ReadCheckpoint(request.size() == 0 ? response.mutable_checkpoint()
                                         : nullptr));
  if (request.size() > checkpoint.size) return PastTheEnd(checkpoint);
  const uint64_t size = request.size() == 0 ? checkpoint.size : request.size();
  // Neighbours share most of their paths.
  std::map<std::pair<int, uint64_t>, absl::StatusOr<std::string>> seen;
  const merkle::NodeReader nodes = [&seen, read = Nodes()](int level,
                                                           uint64_t index) {
    const auto [node, is_new] = seen.try_emplace({level, index});
    if (is_new) node->second = read(level, index);
    return node->second;
  };
  for (const uint64_t position : request.positions()) {
    ASSIGN_OR_RETURN(const merkle::Hashes proof,
                     merkle::InclusionProof(position, size, nodes));
    *response.add_proofs() = ToProof(proof);
  }
  return response;
}

absl::StatusOr<v1::Proof> Reader::GetConsistencyProof(
    const v1::GetConsistencyProofRequest& request) const {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, ReadCheckpoint());
  if (request.new_size() > checkpoint.size) return PastTheEnd(checkpoint);
  ASSIGN_OR_RETURN(const merkle::Hashes proof,
                   merkle::ConsistencyProof(request.old_size(),
                                            request.new_size(), Nodes()));
  return ToProof(proof);
}

}  // namespace agentvault::ledger
