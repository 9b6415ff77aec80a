#include "services/ledger/maintenance/witness_client.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/metrics/metrics.h"
#include "lib/net/http_client.h"
#include "lib/tlog/known_checkpoints.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/witness_request.h"
#include "re2/re2.h"

namespace agentvault::ledger {
namespace {

constexpr Metric kUp = {
    "witness_up",
    "1 if the witness cosigned the last checkpoint that it was sent."};
constexpr Metric kLag = {"witness_lag_commits",
                         "Commits that the witness has not cosigned."};
constexpr Metric kTime = {
    "witness_time_seconds",
    "When the witness last cosigned, in POSIX time; 0 if it never has."};
constexpr size_t kMaxReplyBytes = size_t{64} << 10;

HttpRequest RequestTo(std::string url, const std::stop_token& stop) {
  return {.url = std::move(url),
          .timeout = std::chrono::seconds(10),
          .max_response_bytes = kMaxReplyBytes,
          .cancelled = [stop] { return stop.stop_requested(); }};
}

}  // namespace

absl::StatusOr<WitnessAddress> WitnessAddress::Parse(const std::string& text) {
  static const LazyRE2 kForm = {R"((.+)@(https?://[^\s@?#]+?)/*)"};
  std::string key;
  std::string url;
  if (!RE2::FullMatch(text, *kForm, &key, &url)) {
    return Invalid("AGENT_VAULT_WITNESSES: expected VERIFIER_KEY@URL, not '",
                   OneLine(text, 120), "'");
  }
  const absl::StatusOr<VerifierKey> parsed =
      VerifierKey::Parse(key, VerifierKey::Type::kWitness);
  RETURN_IF_ERROR(Annotate(parsed.status(), "AGENT_VAULT_WITNESSES"));
  return WitnessAddress{*parsed, url};
}

WitnessClient::WitnessClient(WitnessAddress address, const Path& directory,
                             const Reader& reader, const Sequencer& sequencer,
                             RollbackGuard& guard)
    : address_(std::move(address)),
      file_(directory /
            ("witness-" + absl::BytesToHexString(address_.key.Id()))),
      reader_(reader),
      sequencer_(sequencer),
      guard_(guard) {
  if (const auto kept = ReadCheckpointFile(file_);
      kept.ok() && kept->checkpoint.origin == sequencer.keys()->origin()) {
    cosigned_ = *kept;
    witness_size_ = kept->checkpoint.size;
  }
}

absl::Status WitnessClient::Update(const std::stop_token& stop) {
  const v1::WitnessStatus before = status();
  if (before.problem().empty() && before.cosigned_size() == sequencer_.size() &&
      Clock::now() < refresh_at_) {
    return absl::OkStatus();
  }
  absl::Status sent = Annotate(Send(stop), key().name);
  refresh_at_ = Clock::now() + std::chrono::minutes(1);
  {
    const std::scoped_lock lock(mutex_);
    problem_ = sent;
    const std::optional<absl::Time> time =
        cosigned_ ? cosigned_->note.CosignedAt(key()) : std::nullopt;
    SetGauge(kTime,
             static_cast<double>(
                 absl::ToUnixSeconds(time.value_or(absl::UnixEpoch()))),
             {{"witness", key().name}});
  }
  changed_.notify_all();
  const uint64_t size = sequencer_.size();
  SetGauge(kUp, sent.ok() ? 1 : 0, {{"witness", key().name}});
  SetGauge(kLag,
           static_cast<double>(size - std::min(size, status().cosigned_size())),
           {{"witness", key().name}});
  return sent;
}

absl::Status WitnessClient::Send(const std::stop_token& stop) {
  // The first answer may only say what size the witness is at.
  for (int attempt = 0; attempt < 2; ++attempt) {
    ASSIGN_OR_RETURN(const v1::SignedCheckpoint note, reader_.GetCheckpoint());
    ASSIGN_OR_RETURN(const CheckpointNote latest,
                     CheckpointNote::Parse(note.note()));
    if (witness_size_ > latest.checkpoint.size) {
      return HandleRefusal(absl::StrCat("it has already cosigned ",
                                        std::exchange(witness_size_, 0),
                                        " commits, but the log has only ",
                                        latest.checkpoint.size),
                           stop);
    }
    HttpRequest request = RequestTo(address_.url + "/add-checkpoint", stop);
    request.method = "POST";
    request.content_type = "text/plain; charset=utf-8";
    ASSIGN_OR_RETURN(request.body, RequestFor(latest));
    ASSIGN_OR_RETURN(const HttpResponse response, Fetch(request));
    if (response.status == 200) return SaveCosignature(latest, response.body);
    if (response.status != 409 ||
        !absl::StartsWith(response.Header("content-type"), kWitnessSizeType) ||
        !absl::SimpleAtoi(response.body, &witness_size_)) {
      return HandleRefusal(
          absl::StrCat("HTTP ", response.status, ": ",
                       OneLine(absl::StripAsciiWhitespace(response.body))),
          stop);
    }
  }
  return HandleRefusal("it keeps reporting a different log size", stop);
}

absl::StatusOr<std::string> WitnessClient::RequestFor(
    const CheckpointNote& latest) const {
  WitnessRequest request{.old_size = witness_size_, .note = latest};
  if (witness_size_ > 0) {
    ASSIGN_OR_RETURN(request.proof, merkle::ConsistencyProof(
                                        witness_size_, latest.checkpoint.size,
                                        reader_.Nodes()));
  }
  return request.ToString();
}

absl::Status WitnessClient::SaveCosignature(const CheckpointNote& sent,
                                            const std::string& reply) {
  const absl::StatusOr<CheckpointNote> cosigned =
      CheckpointNote::Parse(sent.text + reply);
  if (!cosigned.ok() || cosigned->note.text() != sent.note.text() ||
      !cosigned->note.CosignedAt(key())) {
    return Invalid("the witness's reply is not a cosignature by its key");
  }
  witness_size_ = sent.checkpoint.size;
  {
    const std::scoped_lock lock(mutex_);
    cosigned_ = *cosigned;
  }
  RETURN_IF_ERROR(MakeDirectories(file_.parent_path()));
  return WriteFile(file_, cosigned->text);
}

// A refusal alone cannot make the ledger read-only, but a checkpoint with the
// log's own signature can.
absl::Status WitnessClient::HandleRefusal(const std::string& why,
                                          const std::stop_token& stop) {
  const auto theirs = Fetch(RequestTo(
      absl::StrCat(address_.url, "/", WitnessLogId(sequencer_.keys()->origin()),
                   "/checkpoint"),
      stop));
  if (const auto seen = CheckpointNote::Parse(theirs.ok() ? theirs->body : "");
      seen.ok()) {
    RETURN_IF_ERROR(guard_.CheckSeen(*seen));
  }
  return Precondition("the witness refused: ", why);
}

absl::StatusOr<v1::SignedCheckpoint> WitnessClient::AwaitCosigned(
    uint64_t min_size) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(5), [&] {
    return !problem_.ok() ||
           (cosigned_ && cosigned_->checkpoint.size >= min_size);
  });
  if (!cosigned_) return NotFound(key().name, " has cosigned nothing yet");
  v1::SignedCheckpoint checkpoint;
  checkpoint.set_note(cosigned_->text);
  return checkpoint;
}

v1::WitnessStatus WitnessClient::status() const {
  const std::scoped_lock lock(mutex_);
  v1::WitnessStatus status;
  status.set_name(ToUtf8(key().name));
  status.set_cosigned_size(cosigned_ ? cosigned_->checkpoint.size : 0);
  status.set_problem(ToUtf8(problem_.message()));
  return status;
}

}  // namespace agentvault::ledger
