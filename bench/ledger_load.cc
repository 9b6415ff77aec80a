// The parts of bench/ledger.py that need our own signing and gRPC code. Each
// prints JSON.
//
// Usage: ledger_load fill HOME STEPS        adds tasks, in this process
//        ledger_load tasks HOME COUNT       adds that many small ones
//        ledger_load blobs HOME MEGABYTES   adds one task with that much output
//        ledger_load append HOME STEPS      times 64 writers over gRPC
//        ledger_load probe HOME ROUNDS      times single calls, and start-up

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "agentvault/v1/ledger.grpc.pb.h"
#include "grpcpp/completion_queue.h"
#include "lib/audit/verifier.h"
#include "lib/base/json.h"
#include "lib/base/time.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/rpc/client.h"
#include "lib/rpc/remote_ledger.h"
#include "tests/support/ledger_process.h"
#include "tests/support/must.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

constexpr int kWriters = 64;
constexpr int kStepsPerTask = 20;

double MillisSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start)
      .count();
}

double Percentile(std::vector<double> samples, size_t percent) {
  std::ranges::sort(samples);
  return samples.at(samples.size() * percent / 100);
}

// Each step prints 1 KiB, and one in twenty is blocked.
TaskWriter NightTask(const RoleKeys& keys) {
  TaskWriter task(keys);
  for (int step = 0; step < kStepsPerTask; ++step) {
    task.Intend("python3 -m pytest -q tests/test_module.py");
    task.Start();
    if (step == 0) task.Block();
    task.Report(absl::BytesToHexString(RandomBytes(512)));
  }
  task.Propose();
  task.Seal();
  return task;
}

void OnEveryWriter(const std::function<void(int writer)>& work) {
  std::vector<std::jthread> threads(kWriters);
  for (int i = 0; i < kWriters; ++i) threads[i] = std::jthread(work, i);
}

Json AddTasks(const Settings& settings, int tasks,
              const std::function<TaskWriter(const RoleKeys&)>& write) {
  const RoleKeys keys = LoadKeys(settings);
  const auto ledger = Must(ledger::Ledger::Open(settings));
  std::atomic<int> tasks_left = tasks;
  OnEveryWriter([&](int) {
    while (tasks_left-- > 0) {
      const TaskWriter task = write(keys);
      for (const v1::AppendRequest& request : task.appends()) {
        Must(ledger->Append(request));
      }
    }
  });
  return {{"size", ledger->size()},
          {"checkpoint", Must(ledger->GetCheckpoint({})).note()}};
}

Json Fill(const Settings& settings, int steps) {
  return AddTasks(settings, steps / kStepsPerTask, NightTask);
}

Json AddSmallTasks(const Settings& settings, int tasks) {
  return AddTasks(settings, tasks,
                  [](const RoleKeys& keys) { return WholeTask(keys); });
}

Json AddBlobs(const Settings& settings, int megabytes) {
  const RoleKeys keys = LoadKeys(settings);
  const auto ledger = Must(ledger::Ledger::Open(settings));
  TaskWriter task(keys);
  for (int step = 0; step < megabytes; ++step) {
    task.Step(absl::BytesToHexString(RandomBytes(500'000)));
  }
  for (const v1::AppendRequest& request : task.appends()) {
    Must(ledger->Append(request));
  }
  return {{"task_id", task.task_id()}};
}

Json TimeAppends(const Settings& settings, int steps) {
  const RoleKeys keys = LoadKeys(settings);
  std::vector<Appends> signed_ahead(kWriters);
  for (int task = 0; task < steps / kStepsPerTask; ++task) {
    std::ranges::copy(NightTask(keys).appends(),
                      std::back_inserter(signed_ahead[task % kWriters]));
  }
  const LedgerProcess process(settings);
  const Peer peer("ledger", process.address(),
                  PassesFor(v1::ROLE_LEDGER,
                            Must(KeyFile::Open(settings.KeyFile("gateway")))));
  v1::Ledger::Stub stub(peer.channel());

  // Each writer has one call in flight. They share a thread, so that the load
  // takes little of the CPU that it measures.
  struct Writer {
    const Appends* requests;
    size_t next = 0;
    Clock::time_point sent;
    std::unique_ptr<grpc::ClientContext> context;
    v1::AppendResponse response;
    grpc::Status status;
  };
  grpc::CompletionQueue answers;
  int in_flight = 0;
  const auto send = [&](Writer& writer) {
    if (writer.next == writer.requests->size()) return;
    ++in_flight;
    writer.sent = Clock::now();
    writer.context = peer.NewContext(kDefaultDeadline);
    stub.AsyncAppend(writer.context.get(), writer.requests->at(writer.next++),
                     &answers)
        ->Finish(&writer.response, &writer.status, &writer);
  };

  std::vector<Writer> writers(kWriters);
  std::vector<double> waits;
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < kWriters; ++i) {
    writers[i].requests = &signed_ahead[i];
    send(writers[i]);
  }
  void* answered = nullptr;
  for (bool ok = false; in_flight > 0 && answers.Next(&answered, &ok);
       --in_flight) {
    Writer& writer = *static_cast<Writer*>(answered);
    Must(peer.ToStatus(*writer.context, writer.status));
    waits.push_back(MillisSince(writer.sent));
    send(writer);
  }
  return {{"per_second",
           1000.0 * static_cast<double>(waits.size()) / MillisSince(start)},
          {"p99_ms", Percentile(waits, 99)}};
}

Json Probe(const Settings& settings, int rounds) {
  const RoleKeys keys = LoadKeys(settings);
  std::map<std::string, std::vector<double>> samples;
  const auto time = [&samples](const char* name, const auto& call) {
    const Clock::time_point start = Clock::now();
    call();
    samples[name].push_back(MillisSince(start));
  };

  auto process = std::make_unique<LedgerProcess>(settings);
  for (int round = 0; round < 5; ++round) {
    process->Stop(SIGTERM);
    time("start-up",
         [&] { process = std::make_unique<LedgerProcess>(settings); });
  }
  const std::unique_ptr<RemoteLedger> ledger = process->Connect();
  const uint64_t size = Must(ledger->GetLedgerStatus()).size();
  std::mt19937 random(size);
  for (int round = 0; round < rounds; ++round) {
    const TaskWriter task = WholeTask(keys);
    for (const v1::AppendRequest& request : task.appends()) {
      time("one append", [&] { Must(ledger->Append(request)); });
    }

    v1::GetInclusionProofsRequest proof;
    proof.add_positions(random() % size);
    time("one proof", [&] { Must(ledger->GetInclusionProofs(proof)); });

    v1::ListCommitsRequest anywhere;
    anywhere.set_start_position(random() % size);
    anywhere.set_page_size(1);
    VerifyOptions options;
    options.task_id =
        Must(DecodeCommit(
                 Must(ledger->ListCommits(anywhere)).entries(0).commit(), 0))
            .commit.task();
    if (options.task_id.empty()) continue;
    time("one task's verification", [&] {
      if (!Must(Verify(*ledger, options)).ok()) std::abort();
    });
  }
  Json medians;
  for (const auto& [name, times] : samples) {
    medians[name] = Percentile(times, 50);
  }
  return medians;
}

int Main(const std::vector<std::string>& arguments) {
  const std::map<std::string, std::function<Json(const Settings&, int)>>
      commands = {{"fill", Fill},
                  {"tasks", AddSmallTasks},
                  {"blobs", AddBlobs},
                  {"append", TimeAppends},
                  {"probe", Probe}};
  int count = 0;
  if (arguments.size() != 3 || !commands.contains(arguments[0]) ||
      !absl::SimpleAtoi(arguments[2], &count)) {
    std::cerr
        << "usage: ledger_load fill|tasks|blobs|append|probe HOME COUNT\n";
    return 2;
  }
  std::cout << DumpJson(
                   commands.at(arguments[0])(SettingsAt(arguments[1]), count))
            << "\n";
  return 0;
}

}  // namespace

}  // namespace agentvault::testing

int main(int argc, char** argv) {
  return agentvault::testing::Main({argv + 1, argv + argc});
}
