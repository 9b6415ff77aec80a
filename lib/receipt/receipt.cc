#include "lib/receipt/receipt.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/audit/anchor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "lib/receipt/lines.h"
#include "lib/receipt/statement.h"
#include "lib/record/commit.h"
#include "lib/record/fault.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {
namespace {

constexpr size_t kMaxPageBytes = size_t{2} << 20;
constexpr int kMaxPageSize = 1000;

absl::Status Edited(absl::string_view reason) {
  return FaultAt(std::nullopt, v1::Fault::KIND_EDITED_RECEIPT, reason);
}

template <typename Value>
absl::StatusOr<Value> OrEdited(absl::StatusOr<Value> value) {
  if (value.ok()) return value;
  return Edited(value.status().message());
}

// Short, to save memory. A collision could only fail a check.
uint64_t BlobKey(const std::string& task_id, const std::string& hash) {
  uint64_t key = 0;
  std::memcpy(&key, Sha256({task_id, "/", hash}).data(), sizeof key);
  return key;
}

// Reads a line, without its newline, into `line`. `rest` holds what was read
// past it. False at the end of the file.
absl::StatusOr<bool> ReadLine(int fd, std::string& rest, size_t& used,
                              std::string& line) {
  line.clear();
  while (true) {
    const size_t end = rest.find('\n', used);
    line.append(rest, used, end - used);
    if (line.size() > kMaxReceiptLineBytes) break;
    if (end != std::string::npos) {
      used = end + 1;
      return true;
    }
    rest.resize(size_t{64} << 10);
    const ssize_t size = read(fd, rest.data(), rest.size());
    if (size < 0) return SystemError("cannot read the receipt");
    rest.resize(size);
    used = 0;
    if (size == 0) {
      return line.empty() ? absl::StatusOr<bool>(false)
                          : Edited("the receipt is truncated");
    }
  }
  return Edited("a line is longer than the limit of 48 MiB");
}

absl::Status CheckHeader(int fd, const Path& file) {
  struct stat status;
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
    return Invalid(file.string(), " is not a regular file");
  }
  if (std::cmp_greater(status.st_size, kMaxReceiptBytes)) {
    return Invalid(file.string(),
                   " is larger than a receipt's limit of 16 GiB");
  }
  std::string start(kReceiptHeader.size() + 1, '\0');
  if (read(fd, start.data(), start.size()) < 0) {
    return SystemError("cannot read " + file.string());
  }
  if (start == absl::StrCat(kReceiptHeader, "\n")) return absl::OkStatus();
  if (start == absl::StrCat(kReceiptHeader, "\r")) {
    return Edited("the receipt's line endings were changed to CRLF");
  }
  if (absl::StartsWith(start,
                       kReceiptHeader.substr(0, kReceiptHeader.size() - 2))) {
    return Invalid(file.string(),
                   " has a receipt format that this release does not read");
  }
  return Invalid(file.string(),
                 " is not a receipt, which starts with the line ",
                 kReceiptHeader);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Receipt>> Receipt::Open(const Path& file) {
  UniqueFd input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!input.valid()) return SystemError("cannot read " + file.string());
  RETURN_IF_ERROR(CheckHeader(input.get(), file));
  std::unique_ptr<Receipt> receipt(new Receipt(std::move(input)));
  RETURN_IF_ERROR(receipt->Scan());
  return receipt;
}

absl::Status Receipt::Scan() {
  Hasher hasher;
  hasher.Add(absl::StrCat(kReceiptHeader, "\n"));
  uint64_t offset = kReceiptHeader.size() + 1;
  std::string buffer;
  size_t used = 0;
  std::string text;
  const auto at_line = [this](const absl::Status& status) {
    return status.ok() ? status
                       : Edited(absl::StrCat("line ", lines_.size() + 2, ": ",
                                             status.message()));
  };
  while (true) {
    ASSIGN_OR_RETURN(const bool more,
                     ReadLine(file_.get(), buffer, used, text));
    if (!more) return Edited("the file ends before its envelope");
    if (text.starts_with(R"({"payload")")) break;
    RETURN_IF_ERROR(at_line(Index(text, offset)));
    hasher.Add(text);
    hasher.Add("\n");
    offset += text.size() + 1;
  }
  lines_hash_ = FormatHash(hasher.Finish());
  ASSIGN_OR_RETURN(envelope_, OrEdited(Envelope::Parse(text)));
  ASSIGN_OR_RETURN(predicate_, OrEdited(PredicateOf(envelope_.statement)));
  ASSIGN_OR_RETURN(const bool more, ReadLine(file_.get(), buffer, used, text));
  if (more) return Edited("the receipt has data after its envelope");
  for (auto& [topic, listing] : commits_) std::ranges::sort(listing);
  return absl::OkStatus();
}

absl::Status Receipt::Index(absl::string_view text, uint64_t offset) {
  // The header and the envelope are lines too.
  if (lines_.size() + 2 == kMaxReceiptLines) {
    return Invalid("the receipt exceeds the limit of 4,000,000 lines");
  }
  ASSIGN_OR_RETURN(const v1::ReceiptLine line, ParseReceiptLine(text));
  const auto index = static_cast<uint32_t>(lines_.size());
  lines_.push_back({offset, static_cast<uint32_t>(text.size()),
                    line.has_commit() || line.has_blob()});
  if (line.has_commit()) {
    commits_[line.commit().topic()].emplace_back(line.commit().position(),
                                                 index);
  }
  if (line.has_blob()) {
    blobs_[BlobKey(line.blob().task(), line.blob().hash())] = index;
  }
  if (line.has_inclusion()) inclusions_[line.inclusion().position()] = index;
  if (line.has_consistency()) {
    consistencies_[{line.consistency().old_size(),
                    line.consistency().new_size()}] = index;
  }
  if (line.has_cosigned()) cosigned_[line.cosigned().witness()] = index;
  return absl::OkStatus();
}

absl::StatusOr<v1::ReceiptLine> Receipt::Read(uint32_t index) {
  Line& line = lines_[index];
  {
    const std::scoped_lock lock(mutex_);
    line.unread = false;
  }
  std::string text(line.size, '\0');
  if (pread(file_.get(), text.data(), text.size(),
            static_cast<off_t>(line.offset)) < 0) {
    return SystemError("cannot read the receipt");
  }
  return OrEdited(ParseReceiptLine(text));
}

absl::StatusOr<v1::SignedCheckpoint> Receipt::GetCheckpoint(
    const v1::GetCheckpointRequest& request) {
  v1::SignedCheckpoint checkpoint;
  checkpoint.set_note(predicate_.checkpoint());
  if (request.witness().empty()) return checkpoint;
  const auto index = cosigned_.find(request.witness());
  if (index == cosigned_.end()) {
    return NotFound("the receipt has no such cosignature");
  }
  ASSIGN_OR_RETURN(const v1::ReceiptLine line, Read(index->second));
  checkpoint.set_note(line.cosigned().note());
  return checkpoint;
}

absl::StatusOr<v1::ListCommitsResponse> Receipt::ListCommits(
    const v1::ListCommitsRequest& request) {
  // Otherwise a task's receipt would seem to be a log that lost all its
  // commits.
  if (request.topic().empty() &&
      (!predicate_.has_range() ||
       request.start_position() < predicate_.range().start())) {
    return NotFound("the receipt does not cover that range");
  }
  v1::ListCommitsResponse page;
  const auto topic = commits_.find(request.topic());
  if (topic == commits_.end()) return page;
  const Listing& listing = topic->second;
  size_t bytes = 0;
  for (auto next = std::ranges::lower_bound(
           listing, std::pair(request.start_position(), 0U));
       next != listing.end() &&
       (request.end_position() == 0 || next->first < request.end_position());
       ++next) {
    if (page.entries_size() == kMaxPageSize || bytes > kMaxPageBytes) {
      page.set_next_page_token("more");
      break;
    }
    ASSIGN_OR_RETURN(const v1::ReceiptLine line, Read(next->second));
    ASSIGN_OR_RETURN(*page.add_entries(), OrEdited(FromLine(line.commit())));
    bytes += line.commit().data().size();
  }
  return page;
}

absl::StatusOr<v1::GetBlobsResponse> Receipt::GetBlobs(
    const v1::GetBlobsRequest& request) {
  v1::GetBlobsResponse reply;
  size_t bytes = 0;
  for (const v1::GetBlobRequest& wanted : request.blobs()) {
    if (bytes > kMaxPageBytes) break;
    v1::BlobResult& result = *reply.add_results();
    const auto index = blobs_.find(BlobKey(wanted.task_id(), wanted.hash()));
    if (index == blobs_.end()) continue;
    ASSIGN_OR_RETURN(const v1::ReceiptLine line, Read(index->second));
    const v1::ReceiptLine::Blob& blob = line.blob();
    bytes += lines_[index->second].size;
    if (!blob.has_erasure()) {
      ASSIGN_OR_RETURN(*result.mutable_blob()->mutable_salt(),
                       OrEdited(DecodeBase64(blob.salt())));
      ASSIGN_OR_RETURN(*result.mutable_blob()->mutable_content(),
                       OrEdited(DecodeBase64(blob.content())));
    } else if (blob.salt().empty() && blob.content().empty()) {
      ASSIGN_OR_RETURN(*result.mutable_erasure(),
                       OrEdited(FromLine(blob.erasure())));
    }
  }
  return reply;
}

absl::StatusOr<v1::GetInclusionProofsResponse> Receipt::GetInclusionProofs(
    const v1::GetInclusionProofsRequest& request) {
  v1::GetInclusionProofsResponse reply;
  for (const uint64_t position : request.positions()) {
    v1::Proof& proof = *reply.add_proofs();
    const auto index = inclusions_.find(position);
    if (index == inclusions_.end()) continue;
    ASSIGN_OR_RETURN(const v1::ReceiptLine line, Read(index->second));
    ASSIGN_OR_RETURN(proof, OrEdited(FromLine(line.inclusion().hashes())));
  }
  return reply;
}

absl::StatusOr<v1::Proof> Receipt::GetConsistencyProof(
    const v1::GetConsistencyProofRequest& request) {
  const auto index =
      consistencies_.find({request.old_size(), request.new_size()});
  if (index == consistencies_.end()) {
    return Invalid(
        "the receipt has no consistency proof between checkpoints of ",
        request.old_size(), " and ", request.new_size(),
        " commits; export it with --since and the kept checkpoint");
  }
  ASSIGN_OR_RETURN(const v1::ReceiptLine line, Read(index->second));
  return OrEdited(FromLine(line.consistency().hashes()));
}

absl::StatusOr<v1::TaskEntry> Receipt::FindTask(
    const v1::FindTaskRequest& /*request*/) {
  v1::TaskEntry entry;
  entry.set_task_id(predicate_.task());
  return entry;
}

absl::StatusOr<v1::Range> Receipt::FindRange(const v1::TimeRange& /*request*/) {
  return Invalid(
      "a receipt is verified as a whole, so a time range cannot be given");
}

absl::Status Receipt::CheckEnvelope(const std::string& expected) {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                   Checkpoint::Parse(predicate_.checkpoint()));
  const std::optional<VerifierKey> pinned_already;
  Anchor anchor(*this, pinned_already);
  RETURN_IF_ERROR(anchor.Advance());
  if (!envelope_.HasValidSignature() ||
      anchor.keys().RoleAt(envelope_.key, checkpoint.size) != v1::ROLE_LEDGER) {
    return Edited("the receipt's envelope is not signed by the ledger's key");
  }
  if (predicate_.lines() != lines_hash_) {
    return Edited("the receipt's lines are not those that the ledger signed");
  }
  if (envelope_.statement != expected) {
    return Edited("the receipt's statement does not match its commits");
  }
  const auto stray = std::ranges::find(lines_, true, &Line::unread);
  if (stray == lines_.end()) return absl::OkStatus();
  return Edited(absl::StrCat("line ", stray - lines_.begin() + 2,
                             " is not part of anything that was verified"));
}

absl::StatusOr<v1::Verdict> Receipt::Check(VerifyOptions options) {
  if (!absl::StartsWithIgnoreCase(predicate_.task(), options.task_id)) {
    return Invalid("this receipt covers ",
                   predicate_.has_range()
                       ? "a range"
                       : "the task " + OneLine(predicate_.task()),
                   ", not the requested task");
  }
  if (options.time.ByteSizeLong() > 0) return FindRange(options.time).status();
  if (options.since) options.kept.push_back(*options.since);
  options.since.reset();
  const Checkpoint own =
      Checkpoint::Parse(predicate_.checkpoint()).value_or(Checkpoint());
  for (const CheckpointNote& kept : options.kept) {
    if (kept.checkpoint.origin == own.origin &&
        kept.checkpoint.size > own.size) {
      return Invalid("the receipt was exported at ", own.size,
                     " commits, but the kept checkpoint is a later one, of ",
                     kept.checkpoint.size, "; ask for a new receipt");
    }
  }
  if (predicate_.has_range()) options.range = predicate_.range();
  options.task_id = predicate_.task();
  options.content = predicate_.content();
  options.quick = false;
  StatementBuilder statement(*this, options.content);
  options.on_record = [&statement, next = options.on_record](
                          const Record& record, const v1::SignedCommit& bytes) {
    RETURN_IF_ERROR(statement.Add(record));
    return next ? next(record, bytes) : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(v1::Verdict verdict, Verify(*this, options));
  if (!verdict.ok()) return verdict;
  if (const absl::Status sealed =
          CheckEnvelope(statement.Build(verdict, lines_hash_));
      !sealed.ok()) {
    verdict.set_ok(false);
    verdict.clear_checks();
    *verdict.mutable_fault() = FaultOf(sealed, v1::Fault::KIND_EDITED_RECEIPT);
  }
  return verdict;
}

}  // namespace agentvault
