#include "services/executor/record/program_recorder.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agentvault/v1/agents.pb.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/record/commit.h"

namespace agentvault::executor {
namespace {

constexpr std::chrono::seconds kSigningInterval{1};
constexpr size_t kBatchBytes = size_t{1} << 20;

v1::Program ToRecord(const warden::Program& started, const Masker& masker) {
  const std::string path = masker.Mask(started.path());
  const std::string directory = masker.Mask(started.directory());
  const std::string arguments = masker.Mask(started.arguments());
  const absl::string_view nul("\0", 1);
  v1::Program program;
  program.set_time(
      Timestamp(absl::FromUnixMillis(static_cast<int64_t>(started.unix_ms()))));
  program.set_pid(started.pid());
  program.set_parent(started.parent());
  program.set_depth(started.depth());
  program.set_path(ToUtf8(path));
  program.set_directory(ToUtf8(directory));
  for (const absl::string_view argument :
       absl::StrSplit(absl::StripSuffix(arguments, nul), '\0')) {
    program.add_arguments(ToUtf8(argument));
  }
  if (const std::string all =
          absl::StrCat(path, nul, directory, nul, arguments);
      !IsUtf8(all)) {
    program.set_exact(absl::Base64Escape(all));
  }
  program.set_is_cut(started.is_cut());
  program.set_unconfirmed(started.unconfirmed());
  return program;
}

}  // namespace

ProgramRecorder::ProgramRecorder(Spool& spool, const KeyFile& key,
                                 const Masker& masker, std::string task_id,
                                 std::string intent)
    : spool_(spool),
      key_(key),
      masker_(masker),
      task_id_(std::move(task_id)),
      intent_(std::move(intent)),
      signer_([this](const std::stop_token& stop) {
        while (SleepFor(stop, kSigningInterval)) Flush();
      }) {}

void ProgramRecorder::Add(const warden::Program& started) {
  const std::string line = ToStoredJson(ToRecord(started, masker_)) + "\n";
  bytes_ += line.size();
  const std::scoped_lock lock(mutex_);
  if (unsigned_.empty() || unsigned_.back().lines.size() >= kBatchBytes)
    unsigned_.emplace_back();
  unsigned_.back().lines += line;
  ++unsigned_.back().count;
}

void ProgramRecorder::Flush() {
  std::unique_lock lock(mutex_);
  std::deque<Batch> batches = std::exchange(unsigned_, {});
  lock.unlock();
  for (Batch& batch : batches) {
    Draft draft(task_id_, {intent_});
    v1::Programs& programs = *draft.commit().mutable_programs();
    *programs.mutable_list() = draft.AddBlob(std::move(batch.lines));
    programs.set_earlier(signed_);
    programs.set_count(batch.count);
    signed_ += batch.count;
    status_.Update(spool_.Append(std::move(draft).Sign(key_.Current())));
  }
}

absl::StatusOr<uint64_t> ProgramRecorder::Finish() {
  signer_ = {};
  Flush();
  RETURN_IF_ERROR(Annotate(status_, "the programs could not be recorded"));
  return signed_;
}

}  // namespace agentvault::executor
