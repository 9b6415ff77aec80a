// Kills the ledger at random moments under concurrent appends, and then holds
// it to all that it acknowledged.
//
// Usage: kill_ledger KILLS SEED

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <memory>
#include <random>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "lib/access/bootstrap.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"
#include "lib/record/ledger_api.h"
#include "lib/rpc/remote_ledger.h"
#include "tests/support/acknowledgements.h"
#include "tests/support/ledger_process.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

constexpr int kWriters = 8;

// Sends one task after another. What was not acknowledged is sent again, as a
// service would.
class Writer {
 public:
  void WriteUntilCutOff(LedgerApi& ledger, const RoleKeys& keys,
                        Acknowledgements& acknowledged) {
    while (true) {
      if (next_ == task_.size()) {
        task_ = WholeTask(keys).appends();
        next_ = 0;
      }
      const absl::StatusOr<v1::AppendResponse> response =
          ledger.Append(task_[next_]);
      if (IsTransient(response.status())) return;
      acknowledged.Add(task_[next_++], Must(response));
    }
  }

 private:
  Appends task_;
  size_t next_ = 0;
};

void KillRepeatedly(int kills, uint32_t seed) {
  const Scratch home;
  const Settings settings = SettingsAt(home.path());
  Must(CreateLog(settings));
  const RoleKeys keys = LoadKeys(settings);
  std::mt19937 random(seed);
  std::array<Writer, kWriters> writers;
  Acknowledgements acknowledged;

  for (int kill = 0; kill < kills; ++kill) {
    LedgerProcess process(settings);
    const std::unique_ptr<RemoteLedger> ledger = process.Connect();
    std::array<std::jthread, kWriters> threads;
    for (int i = 0; i < kWriters; ++i) {
      threads.at(i) = std::jthread([&, i] {
        writers.at(i).WriteUntilCutOff(*ledger, keys, acknowledged);
      });
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 200'000));
    process.Stop(SIGKILL);
  }

  const LedgerProcess survivor(settings);
  Must(acknowledged.CheckKeptBy(*survivor.Connect()));
  std::cout << DumpJson({{"kills", kills},
                         {"commits", acknowledged.commits()},
                         {"checkpoints", acknowledged.checkpoints()}})
            << "\n";
}

}  // namespace

}  // namespace agentvault::testing

int main(int argc, char** argv) {
  int kills = 0;
  uint32_t seed = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[1], &kills) ||
      !absl::SimpleAtoi(argv[2], &seed)) {
    std::cerr << "usage: kill_ledger KILLS SEED\n";
    return 2;
  }
  agentvault::testing::KillRepeatedly(kills, seed);
}
