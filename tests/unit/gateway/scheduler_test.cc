#include "services/gateway/tasks/scheduler.h"

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

// Each run says that it has started, and lasts until it is released, cancelled
// or stopped.
class Scheduler : public ::testing::Test {
 protected:
  void RunOne(const std::string& id, const gateway::RunSignals& signals) {
    signals.on_waiting("release of " + id);
    std::stop_source either;
    const std::stop_callback on_cancel(signals.cancel,
                                       [&] { either.request_stop(); });
    const std::stop_callback on_stop(signals.stop,
                                     [&] { either.request_stop(); });
    std::unique_lock lock(mutex);
    events.push_back(id);
    changed.notify_all();
    changed.wait(lock, either.get_token(),
                 [&] { return released.erase(id) > 0; });
    if (signals.cancel.stop_requested()) events.push_back("cancelled " + id);
    if (signals.stop.stop_requested()) events.push_back("stopped " + id);
    changed.notify_all();
  }
  void Release(const std::string& id) {
    const std::scoped_lock lock(mutex);
    released.insert(id);
    changed.notify_all();
  }
  // The first `count` events, once they have happened.
  std::vector<std::string> Events(size_t count) {
    std::unique_lock lock(mutex);
    changed.wait_for(lock, std::chrono::minutes(1),
                     [&] { return events.size() >= count; });
    std::vector<std::string> first = events;
    first.resize(count);
    return first;
  }

  TestVault vault;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::vector<std::string> events;
  std::set<std::string> released;
  gateway::Scheduler scheduler{
      vault.gateway(), 2,
      [this](const auto&, const auto& id, const auto& signals) {
        RunOne(id, signals);
      }};
};

TEST_F(Scheduler, RefusesMoreThanItsLimitAndFreesAnUnusedPlace) {
  scheduler.Enqueue("a");
  scheduler.Enqueue("a");
  auto place = Must(scheduler.Reserve());
  EXPECT_THAT(scheduler.Reserve(),
              HasCode(absl::StatusCode::kResourceExhausted));
  place.reset();
  EXPECT_THAT(scheduler.Reserve(), IsOk());
}

TEST_F(Scheduler, RunsTasksInOrderButADecidedOneFirst) {
  for (const char* id : {"a", "b", "c"}) Release(id);
  scheduler.Enqueue("a");
  scheduler.Enqueue("b");
  scheduler.Resume("c");
  scheduler.Start(1);
  EXPECT_THAT(Events(3), ElementsAre("c", "a", "b"));
}

TEST_F(Scheduler, RunsOneTaskOnEachWorker) {
  for (const char* id : {"a", "b", "c"}) scheduler.Enqueue(id);
  scheduler.Start(2);
  EXPECT_THAT(Events(2), UnorderedElementsAre("a", "b"));
  EXPECT_EQ(scheduler.WaitingFor("a"), "release of a");
  EXPECT_EQ(scheduler.WaitingFor("c"), "");
  Release("a");
  EXPECT_EQ(Events(3).back(), "c");
}

TEST_F(Scheduler, RunsATaskAgainIfItIsDecidedWhileItsRunEnds) {
  scheduler.Enqueue("a");
  scheduler.Start(2);
  Events(1);
  scheduler.Resume("a");
  Release("a");
  EXPECT_THAT(Events(2), ElementsAre("a", "a"));
}

TEST_F(Scheduler, CancelsAQueuedTaskWithoutWaitingForAWorker) {
  scheduler.Enqueue("a");
  scheduler.Enqueue("b");
  scheduler.Start(1);
  Events(1);
  Release("b");
  scheduler.Cancel("b");
  scheduler.Cancel("a");
  EXPECT_THAT(Events(3), ElementsAre("a", "b", "cancelled a"));
}

TEST_F(Scheduler, StopsRunningTasksAndStartsNoMore) {
  scheduler.Enqueue("a");
  scheduler.Enqueue("b");
  scheduler.Start(1);
  Events(1);
  scheduler.Stop();
  EXPECT_THAT(events, ElementsAre("a", "stopped a"));
}

TEST_F(Scheduler, FindsUnfinishedTasksAndCancellationsInTheLedger) {
  vault.Work({Finish()});
  const std::string older = vault.Submit();
  const std::string newer = vault.Submit();
  Release(older);
  scheduler.Start(1);
  EXPECT_THAT(Events(2), ElementsAre(older, newer));
  vault.Cancel(newer);
  Must(scheduler.Sync());
  EXPECT_EQ(Events(3).back(), "cancelled " + newer);
}

TEST_F(Scheduler, StopsATaskWhoseLeaseAnotherGatewayHolds) {
  const std::string id = vault.Submit();
  const gateway::Gateway& own = vault.gateway();
  const gateway::Gateway other{own.settings, own.ledger,  own.peers,
                               own.key,      own.sources, "other"};
  Must(other.Lease(id));
  scheduler.Start(1);
  Events(1);
  Must(scheduler.Sync());
  EXPECT_THAT(Events(2), ElementsAre(id, "stopped " + id));
}

}  // namespace
}  // namespace agentvault::testing
