#include "services/planner/llm/request_log.h"

#include <iterator>
#include <ranges>
#include <set>

#include "lib/base/status.h"
#include "lib/crypto/crypto.h"

namespace agentvault::planner {

absl::Status RequestLog::CatchUp(TaskReader& task) {
  const auto& records = task.trail().records();
  const auto unread = static_cast<ptrdiff_t>(records.size() - records_read_);
  std::set<std::string> read;
  for (const Record& record :
       std::ranges::subrange(std::prev(records.end(), unread), records.end())) {
    if (record.commit.has_model_request() && !requests_.contains(record.id)) {
      std::vector<v1::BlobRef> blobs = BlobsOf(record.commit);
      std::erase_if(blobs, [&read](const v1::BlobRef& blob) {
        return !read.insert(blob.hash()).second;
      });
      task.ReadAhead(blobs);
      for (const v1::BlobRef& blob : blobs) {
        ASSIGN_OR_RETURN(const std::string content, task.Blob(blob));
        blobs_[HashId({content})] = blob;
      }
      Add(record.id, record.commit.model_request());
    }
    ++records_read_;
  }
  return absl::OkStatus();
}

// Trail has checked that it keeps only what an earlier request has.
void RequestLog::Add(const std::string& commit,
                     const v1::ModelRequest& request) {
  Prefix* prefix = request.kept_messages() == 0
                       ? &prefixes_.front()
                       : requests_.at(request.continues());
  while (prefix->length > request.kept_messages()) prefix = prefix->shorter;
  for (const v1::BlobRef& message : request.messages()) {
    Prefix*& longer = prefix->longer[message.hash()];
    if (longer == nullptr)
      longer = &prefixes_.emplace_back(Prefix{prefix, prefix->length + 1});
    prefix = longer;
  }
  requests_[commit] = prefix;
  for (; prefix != nullptr; prefix = prefix->shorter) prefix->commit = commit;
}

v1::BlobRef RequestLog::Store(const std::string& content, Draft& draft) {
  const std::string hash = HashId({content});
  if (const auto known = blobs_.find(hash); known != blobs_.end())
    return known->second;
  const auto [entry, is_new] = new_blobs_.try_emplace(hash);
  if (is_new) entry->second = draft.AddBlob(content);
  return entry->second;
}

absl::Status RequestLog::Write(TaskReader& task, const WireRequest& request,
                               Draft& draft) {
  RETURN_IF_ERROR(CatchUp(task));
  new_blobs_.clear();
  v1::ModelRequest& record = *draft.commit().mutable_model_request();
  *record.mutable_options() = Store(request.options, draft);
  if (!request.tools.empty())
    *record.mutable_tools() = Store(request.tools, draft);
  if (!request.instructions.empty())
    *record.mutable_instructions() = Store(request.instructions, draft);
  if (!request.headers.empty())
    *record.mutable_headers() = Store(request.headers, draft);

  const Prefix* kept = &prefixes_.front();
  for (const std::string& message : request.messages) {
    v1::BlobRef blob = Store(message, draft);
    const auto longer = kept->longer.find(blob.hash());
    if (record.messages().empty() && longer != kept->longer.end()) {
      kept = longer->second;
    } else {
      *record.add_messages() = std::move(blob);
    }
  }
  record.set_kept_messages(kept->length);
  if (kept->length > 0) record.set_continues(kept->commit);
  written_ = record;
  return absl::OkStatus();
}

void RequestLog::Recorded(const std::string& commit) {
  blobs_.merge(new_blobs_);
  Add(commit, written_);
}

}  // namespace agentvault::planner
