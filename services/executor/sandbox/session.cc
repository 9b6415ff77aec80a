#include "services/executor/sandbox/session.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::executor {
namespace {

constexpr Millis kTick{25};
// How long a warden may take to start, or to end a step, before it counts as
// lost.
constexpr std::chrono::seconds kWardenTimeout{30};

}  // namespace

Session::Session(std::unique_ptr<Sandbox> sandbox, uint64_t max_head_bytes)
    : sandbox_(std::move(sandbox)), max_head_bytes_(max_head_bytes) {
  const timeval limit = {.tv_sec = kWardenTimeout.count(), .tv_usec = 0};
  setsockopt(sandbox_->socket(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

absl::StatusOr<std::unique_ptr<Session>> Session::Start(
    Backend& backend, const SandboxSpec& spec, const std::string& workspace) {
  ASSIGN_OR_RETURN(auto sandbox, backend.Start(spec, workspace));
  std::unique_ptr<Session> session(new Session(
      std::move(sandbox),
      std::max(spec.setup.output_head_bytes(), spec.setup.report_bytes())));
  warden::Order order;
  *order.mutable_setup() = spec.setup;
  // If it has died already, the read below says why.
  session->Send(order).IgnoreError();
  const auto report = session->Receive(kWardenTimeout);
  if (!report.ok()) {
    // If it printed no error, it was killed from outside.
    const absl::Status why =
        Annotate(report.status(), "the sandbox did not start");
    return session->sandbox_->ErrorOutput().empty()
               ? why
               : Precondition(why.message());
  }
  const std::optional<warden::Report>& first = *report;
  if (!first || !first->has_ready()) {
    return Unavailable("the warden did not answer");
  }
  session->ready_ = first->ready();
  return session;
}

bool Session::IsAlive() const {
  // A warden that is waiting says nothing.
  pollfd silent = {sandbox_->socket(), POLLIN, 0};
  return poll(&silent, 1, 0) == 0;
}

absl::Status Session::Lost() {
  const std::string errors = sandbox_->ErrorOutput();
  return Unavailable("the warden was lost", errors.empty() ? "" : ": ",
                     OneLine(absl::StripAsciiWhitespace(errors)));
}

absl::Status Session::Send(const warden::Order& order) {
  return Write(order) ? absl::OkStatus() : Lost();
}

bool Session::Write(const warden::Order& order) {
  const std::string frame = warden::Frame(order);
  const std::scoped_lock lock(send_mutex_);
  return WriteAll(sandbox_->socket(), frame).ok();
}

absl::Status Session::SendFile(const std::string& path,
                               absl::string_view data) {
  constexpr size_t kChunkBytes = 64 << 10;
  warden::Order order;
  order.mutable_file()->set_path(path);
  do {
    const absl::string_view chunk = data.substr(0, kChunkBytes);
    data.remove_prefix(chunk.size());
    order.mutable_file()->set_data(chunk.data(), chunk.size());
    RETURN_IF_ERROR(Send(order));
  } while (!data.empty());
  return absl::OkStatus();
}

absl::StatusOr<std::optional<warden::Report>> Session::Receive(Millis wait) {
  using Result = warden::FrameReader::Result;
  while (true) {
    warden::Report report;
    const Result result = frames_.Next(report);
    if (result == Result::kMessage) return report;
    if (result == Result::kMalformed) {
      return Unavailable("the warden sent a malformed message");
    }
    pollfd readable = {sandbox_->socket(), POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(wait.count())) <= 0) {
      return std::nullopt;
    }
    std::string bytes(size_t{64} << 10, '\0');
    const ssize_t size = read(sandbox_->socket(), bytes.data(), bytes.size());
    if (size <= 0) return Lost();
    bytes.resize(size);
    frames_.Add(sandbox_->Unwrap(std::move(bytes)));
  }
}

Transcript Session::Run(const warden::Run& run, const RunHooks& hooks) {
  Transcript transcript;
  Relay relay(hooks.on_connection, hooks.on_model_connection,
              [this](const warden::Order& order) { return Write(order); });
  transcript.finished = Follow(run, hooks, relay, transcript);
  // Whatever state it is in, a warden that sees its input end exits.
  if (!transcript.finished.ok()) shutdown(sandbox_->socket(), SHUT_RDWR);
  return transcript;
}

absl::StatusOr<warden::Finished> Session::Follow(const warden::Run& run,
                                                 const RunHooks& hooks,
                                                 Relay& relay,
                                                 Transcript& transcript) {
  warden::Order order;
  *order.mutable_run() = run;
  order.mutable_run()->set_relay(hooks.on_connection != nullptr);
  RETURN_IF_ERROR(Send(order));
  Clock::time_point deadline =
      Clock::now() + Millis(run.timeout_ms()) + kWardenTimeout;
  for (bool killed = false; Clock::now() < deadline;) {
    if (hooks.on_tick && hooks.on_tick() && !std::exchange(killed, true)) {
      order.set_kill(true);
      relay.SendSoon(order);
      deadline = std::min(deadline, Clock::now() + kWardenTimeout);
    }
    ASSIGN_OR_RETURN(const std::optional<warden::Report> report,
                     Receive(kTick));
    if (!report) continue;
    if (report->has_finished()) return report->finished();
    if (report->has_attempt() && hooks.on_attempt) {
      hooks.on_attempt(report->attempt());
    }
    if (report->has_program() && hooks.on_program)
      hooks.on_program(report->program());
    if (report->has_traffic()) RETURN_IF_ERROR(relay.Take(report->traffic()));
    transcript.output += report->stdout();
    transcript.errors += report->stderr();
    if (std::max(transcript.output.size(), transcript.errors.size()) >
        max_head_bytes_) {
      return Unavailable("the warden exceeded its output limit");
    }
  }
  return Unavailable("the warden stopped answering");
}

}  // namespace agentvault::executor
