#include "services/executor/sandbox/environments.h"

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/status.h"
#include "lib/metrics/metrics.h"
#include "services/executor/warden/disk_use.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

using executor::Environments;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

constexpr uint64_t kEnvironmentMib = 1 << 20;

struct FakeVolumes : executor::EnvironmentVolumes {
  std::string instance() const override { return name; }
  absl::Status MakeEnvironment(const std::string& volume) override {
    RETURN_IF_ERROR(outage);
    present.insert(volume);
    return absl::OkStatus();
  }
  absl::Status CheckEnvironment(const std::string& volume) override {
    RETURN_IF_ERROR(outage);
    return present.contains(volume) ? absl::OkStatus()
                                    : executor::EnvironmentIsGone();
  }
  absl::StatusOr<std::set<std::string>> ListEnvironments() override {
    RETURN_IF_ERROR(outage);
    return present;
  }
  absl::Status RemoveEnvironment(const std::string& volume) override {
    if (mounted.contains(volume)) return absl::AbortedError("in use");
    present.erase(volume);
    return absl::OkStatus();
  }

  std::string name = "here";
  std::set<std::string> present;
  std::set<std::string> mounted;
  absl::Status outage;
};

class EnvironmentStore : public ::testing::Test {
 protected:
  EnvironmentStore() { Crash(); }

  Path index() const { return home_.path() / "environments.json"; }
  Environments& store() { return *store_; }

  // Starts again, with the files and volumes as they are at this moment.
  void Crash(uint64_t most_mib = 10) {
    const absl::StatusOr<std::string> text = ReadFile(index());
    const std::set<std::string> present = volumes_.present;
    store_.reset();
    std::filesystem::remove(index());
    if (text.ok()) home_.Write(index().filename(), *text);
    volumes_.present = present;
    store_ = std::make_unique<Environments>(volumes_, index(),
                                            most_mib * kEnvironmentMib);
  }
  void Stop() { store_.reset(); }

  absl::StatusOr<std::string> Begin(const std::string& name,
                                    const std::string& task) {
    return store().BeginBuild(name, {"/repos/" + name, "image"}, task);
  }

  // By a task that then ends.
  std::string Build(const std::string& name, uint64_t mib = 4) {
    std::string volume = Must(Begin(name, "builder"));
    Must(store().FinishBuild("builder", mib * kEnvironmentMib));
    store().Release("builder");
    return volume;
  }

  const Scratch home_;
  FakeVolumes volumes_;

 private:
  std::unique_ptr<Environments> store_;
};

TEST_F(EnvironmentStore, ACrashKeepsWhatIsWholeAndNothingHalfBuilt) {
  const std::string whole = Build("a");
  const std::string half = Must(Begin("b", "task"));
  EXPECT_EQ(store().Unfinished("b", "task"), half);
  EXPECT_EQ(store().Use("b", "other"), std::nullopt);
  Crash();
  EXPECT_EQ(store().Use("a", "task"), whole);
  EXPECT_EQ(store().Use("b", "task"), std::nullopt);
  EXPECT_EQ(store().Unfinished("b", "task"), std::nullopt);
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(whole));
}

TEST_F(EnvironmentStore, StoppingRemovesWhatWasBeingBuilt) {
  const std::string whole = Build("a");
  Must(Begin("b", "task"));
  Stop();
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(whole));
}

TEST_F(EnvironmentStore, ASweepSparesABuildUntilItIsAbandonedAndUnmounted) {
  const std::string volume = Must(Begin("a", "task"));
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(volume));
  volumes_.mounted = {volume};
  store().Release("task");
  EXPECT_THAT(store().FinishBuild("task", 1), FailsWith("the task ended"));
  EXPECT_THAT(store().Sweep(), HasCode(absl::StatusCode::kAborted));
  volumes_.mounted.clear();
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, IsEmpty());
}

TEST_F(EnvironmentStore, OneTaskBuildsItAtATimeAndTheFirstResultStands) {
  const std::string first = Must(Begin("a", "one"));
  EXPECT_THAT(Begin("a", "two"), HasCode(absl::StatusCode::kResourceExhausted));
  Must(store().FinishBuild("one", 1));
  Must(Begin("a", "two"));
  Must(store().FinishBuild("two", 1));
  Must(store().Sweep());
  EXPECT_EQ(store().Use("a", "two"), first);
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(first));
}

TEST_F(EnvironmentStore, APrunedVolumeIsNoticedButAnOutageIsNoLoss) {
  const std::string volume = Build("a");
  volumes_.outage = Unavailable("down");
  EXPECT_EQ(store().Use("a", "task"), volume);
  EXPECT_THAT(store().Sweep(), FailsWith("down"));
  EXPECT_THAT(Begin("b", "task"), FailsWith("down"));
  volumes_.outage = absl::OkStatus();
  EXPECT_THAT(Begin("b", "other"), IsOk());
  EXPECT_EQ(store().Use("a", "task"), volume);
  volumes_.present.erase(volume);
  EXPECT_EQ(store().Use("a", "task"), std::nullopt);
  EXPECT_EQ(store().UseUnchecked("a", "task"), std::nullopt);
}

TEST_F(EnvironmentStore, TheLeastRecentlyUsedGoesEvenAfterARestart) {
  const std::string used = Build("a");
  Build("b");
  store().Use("a", "task");
  Must(store().Sweep());
  Crash();
  const std::string latest = Build("c");
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(used, latest));
  Crash();
  EXPECT_EQ(store().UseUnchecked("b", "task"), std::nullopt);
}

TEST_F(EnvironmentStore, WhatTasksHoldMayPassTheLimitUntilTheyEnd) {
  const std::string old = Build("a", 8);
  store().Use("a", "one");
  const std::string latest = Build("b", 8);
  store().Use("b", "two");
  store().EvictOldest();
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(old, latest));
  store().Release("two");
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(old));
}

TEST_F(EnvironmentStore, OneThatAloneIsTooLargeIsRefusedAndEvictsNothing) {
  const std::string full = Build("a", 10);
  Must(Begin("b", "task"));
  EXPECT_THAT(store().FinishBuild("task", 10 * kEnvironmentMib + 1),
              FailsWith("takes 11 MiB, and all of them together may take 10 "
                        "MiB; raise disk_mib under [environments]"));
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(full));
  Crash(/*most_mib=*/9);
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, IsEmpty());
}

TEST_F(EnvironmentStore, ARemovedRepositorysGoOnceNoTaskHoldsThem) {
  const std::string removed = Build("a");
  const std::string kept = Build("b");
  Crash();
  const auto forget = [this] {
    store().Forget([](const Environments::Origin& origin) {
      return origin.repo == "/repos/a" && origin.image_digest == "image"
                 ? std::optional(Environments::Removal::kRepoRemoved)
                 : std::nullopt;
    });
    Must(store().Sweep());
  };
  store().Use("a", "task");
  forget();
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(removed, kept));
  store().Release("task");
  forget();
  EXPECT_THAT(volumes_.present, UnorderedElementsAre(kept));
  store().ReportMetrics();
  EXPECT_THAT(RenderMetrics(),
              HasSubstr("\nagent_vault_environment_bytes 4194304\n"));
}

TEST_F(EnvironmentStore, AnIndexThatIsDamagedOrAnothersCountsAsEmpty) {
  Build("a");
  home_.Write(index().filename(), R"({"instance": "here", "environ)");
  Crash();
  EXPECT_EQ(store().Use("a", "task"), std::nullopt);
  Must(store().Sweep());
  EXPECT_THAT(volumes_.present, IsEmpty());
  Build("a");
  volumes_.name = "a copy";
  Crash();
  EXPECT_EQ(store().UseUnchecked("a", "task"), std::nullopt);
}

TEST(DiskUse, FollowsNoLinkAndCountsAHardLinkOnce) {
  const Scratch place;
  const std::string content(kEnvironmentMib, 'x');
  const Path root = place.path() / "env";
  std::filesystem::create_hard_link(place.Write("env/a/file", content),
                                    root / "same");
  std::filesystem::create_symlink(
      place.Write("outside/file", content).parent_path(), root / "link");
  chmod((root / "a").c_str(), 0);
  const warden::DiskUse use = warden::MeasureTree(root, /*unlock=*/true);
  EXPECT_TRUE(use.is_complete);
  EXPECT_EQ(use.bytes / kEnvironmentMib, 1);
}

TEST(DiskUse, SaysWhenSomethingLayTooDeepToCount) {
  const Scratch place;
  Path deep;
  for (int i = 0; i < 300; ++i) deep /= "d";
  place.Write(deep / "file", "x");
  EXPECT_FALSE(warden::MeasureTree(place.path()).is_complete);
}

}  // namespace
}  // namespace agentvault::testing
