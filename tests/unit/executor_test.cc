#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "agentvault/v1/ledger.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/json.h"
#include "services/executor/record/pins.h"
#include "services/executor/sandbox/admission.h"
#include "services/executor/sandbox/container_config.h"
#include "services/executor/sandbox/docker_engine.h"
#include "services/executor/sandbox/pool.h"
#include "services/executor/warden/counters.h"
#include "services/executor/warden/frames.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/resolver.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

TEST(Admission, ABusyHostMakesStepsWait) {
  executor::Admission admission(/*disk_mib_per_step=*/256);
  const executor::HostCapacity room = {
      .total_memory_mib = 4096, .free_memory_mib = 1000, .free_disk_mib = 300};
  executor::Admission::Ticket first = Must(admission.Admit(512, room));
  EXPECT_THAT(admission.Admit(512, room), FailsWith("free memory"));
  EXPECT_THAT(admission.Admit(64, room), FailsWith("free disk"));
  first.reset();
  EXPECT_THAT(admission.Admit(512, room), IsOk());
  EXPECT_THAT(admission.Admit(8192, room),
              HasCode(absl::StatusCode::kFailedPrecondition));
}

TEST(Admission, APodsLimitCountsAsTheHosts) {
  executor::Admission admission(/*disk_mib_per_step=*/0,
                                /*most_memory_mib=*/1024);
  const executor::HostCapacity room = {8192, 8192, 8192};
  const auto first = Must(admission.Admit(1000, room));
  EXPECT_THAT(admission.Admit(25, room), FailsWith("free memory"));
  EXPECT_THAT(admission.Admit(24, room), IsOk());
  EXPECT_THAT(admission.Admit(1025, room),
              HasCode(absl::StatusCode::kFailedPrecondition));
}

TEST(Admission, ABuildShrinksToTheHostButNotForOurOwnSteps) {
  executor::Admission host(/*disk_mib_per_step=*/0);
  const auto fit = [&host](uint64_t total_mib, uint64_t free_mib) {
    return host.MemoryThatFits(512, 4096, {total_mib, free_mib, 0});
  };
  EXPECT_EQ(fit(16000, 9000), 4096);
  EXPECT_EQ(fit(3900, 3500), 2816);
  EXPECT_EQ(fit(8000, 2100), 2048);
  EXPECT_EQ(fit(8000, 100), 1024);
  EXPECT_EQ(fit(600, 550), 512);
  const auto running = Must(host.Admit(4096, {8000, 6000, 0}));
  EXPECT_EQ(fit(8000, 2100), 4096);
  executor::Admission pod(/*disk_mib_per_step=*/0, /*most_memory_mib=*/900);
  EXPECT_EQ(pod.MemoryThatFits(512, 4096, {64000, 64000, 0}), 768);
}

TEST(WorkspaceHistory, FilesThatMissedAStepAreNotCurrent) {
  const TestLedger ledger;
  TaskWriter task(ledger.keys());
  executor::WorkspaceHistory here;
  task.Intend();
  EXPECT_TRUE(here.IsCurrent(task.trail()));
  here.Add(task.Start());
  task.Report();
  EXPECT_TRUE(here.IsCurrent(task.trail()));
  EXPECT_FALSE(executor::WorkspaceHistory().IsCurrent(task.trail()));
  task.Step();
  EXPECT_FALSE(here.IsCurrent(task.trail()));
}

TEST(WorkspaceHistory, AStepThatNeverStartedChangesNoFiles) {
  const TestLedger ledger;
  TaskWriter task(ledger.keys());
  executor::WorkspaceHistory here;
  task.Intend();
  here.Add(task.Start());
  task.Report();
  task.Intend();
  EXPECT_TRUE(here.IsCurrent(task.trail()));
  EXPECT_FALSE(executor::WorkspaceHistory().IsCurrent(task.trail()));
}

TEST(Pins, ExecutorsOfTwoReleasesServeTogetherUntilAnAdminPinsAnother) {
  TestLedger ledger;
  const KeyFile key =
      Must(KeyFile::Open(ledger.settings().KeyFile("executor")));
  const auto image = [](const char* release) {
    return executor::Pinnable{"image/docker/a", HashId({release})};
  };
  executor::Pins older(*ledger, key);
  executor::Pins newer(*ledger, key);
  ASSERT_THAT(older.PinShipped(image("1")), IsOk());
  ASSERT_THAT(newer.PinShipped(image("2")), IsOk());
  EXPECT_EQ(Must(older.PinnedHash(image("altered"))), image("2").hash);
  EXPECT_EQ(Must(older.PinnedHash(image("1"))), image("1").hash);
  EXPECT_EQ(Must(newer.PinnedHash(image("1"))), image("2").hash);
  ASSERT_THAT(newer.Accept(image("own"), "admin"), IsOk());
  ASSERT_THAT(older.PinShipped(image("1")), IsOk());
  EXPECT_EQ(Must(older.PinnedHash(image("1"))), image("own").hash);
}

TEST(Pins, AnUpgradeKeepsThePinOfAToolThatTheOperatorReplaced) {
  TestLedger ledger;
  const KeyFile key =
      Must(KeyFile::Open(ledger.settings().KeyFile("executor")));
  const auto tool = [](const char* version) {
    return executor::Pinnable{"tool/search", HashId({version})};
  };
  executor::Pins pins(*ledger, key);
  const auto may_run = [&](const char* version) {
    return Must(pins.PinnedHash(tool(version))) == tool(version).hash;
  };
  ASSERT_THAT(executor::Pins(*ledger, key).PinShipped(tool("1")), IsOk());
  ASSERT_THAT(pins.PinShipped(tool("2")), IsOk());
  EXPECT_FALSE(may_run("1"));
  EXPECT_TRUE(may_run("2"));
  EXPECT_FALSE(may_run("own"));

  ASSERT_THAT(pins.Accept(tool("own"), "admin"), IsOk());
  ASSERT_THAT(pins.PinShipped(tool("3")), IsOk());
  EXPECT_TRUE(may_run("own"));
  EXPECT_FALSE(may_run("1"));
  EXPECT_FALSE(may_run("3"));

  // The operator goes back to the built-in tool.
  ASSERT_THAT(pins.Accept(tool("3"), "admin"), IsOk());
  ASSERT_THAT(pins.PinShipped(tool("3")), IsOk());
  ASSERT_THAT(pins.PinShipped(tool("4")), IsOk());
  EXPECT_TRUE(may_run("4"));
  EXPECT_FALSE(may_run("own"));
}

TEST(Docker, SpeaksAVersionThatTheEngineTakes) {
  const auto choose = [](const char* oldest, const char* newest) {
    return executor::ChooseApiVersion(
        {{"MinAPIVersion", oldest}, {"ApiVersion", newest}});
  };
  EXPECT_EQ(Must(choose("1.12", "1.41")), "1.41");
  EXPECT_EQ(Must(choose("1.60", "1.70")), "1.60");
  EXPECT_THAT(choose("1.12", "1.40"), FailsWith("1.41"));
}

TEST(Docker, ARestrictionThatTheEngineDroppedOrOpenedStopsTheStep) {
  executor::SandboxSpec spec;
  spec.limits.set_memory_mib(512);
  const Json config =
      executor::ContainerConfig(spec, "workspace", "instance", {});
  const Json honest = {{"Config", config},
                       {"HostConfig", config["HostConfig"]}};
  EXPECT_THAT(executor::CheckContainerConfig(config, honest), IsOk());
  for (const auto& setting : config["HostConfig"].items()) {
    Json dropped = honest;
    dropped["HostConfig"].erase(setting.key());
    EXPECT_THAT(executor::CheckContainerConfig(config, dropped),
                FailsWith(setting.key()));
  }
  Json opened = honest;
  opened["HostConfig"]["CapAdd"] = {"SYS_ADMIN"};
  EXPECT_THAT(executor::CheckContainerConfig(config, opened),
              FailsWith("CapAdd"));
}

TEST(Docker, AnEnvironmentThatTheEngineLeftWritableStopsTheStep) {
  executor::SandboxSpec spec;
  spec.environment = "volume";
  const Json config =
      executor::ContainerConfig(spec, "workspace", "instance", {});
  spec.setup.set_builds("/env");
  const Json writable =
      executor::ContainerConfig(spec, "workspace", "instance", {});
  EXPECT_THAT(executor::CheckContainerConfig(
                  config, {{"Config", writable},
                           {"HostConfig", writable["HostConfig"]}}),
              FailsWith("Mounts.2.ReadOnly"));
}

TEST(Channel, FramesSurviveArrivingAByteAtATime) {
  v1::Blob sent;
  sent.set_content("hello");
  const std::string frame = warden::Frame(sent);
  const std::string stream =
      absl::StrCat(std::string("\2\0\0\0\0\0\0\4oops\1\0\0\0\0\0\0", 19),
                   std::string(1, static_cast<char>(frame.size())), frame);

  executor::StreamSplitter splitter;
  warden::FrameReader frames;
  v1::Blob received;
  for (const char& byte : stream) {
    EXPECT_EQ(frames.Next(received), warden::FrameReader::Result::kNeedMore);
    frames.Add(splitter.Add({&byte, 1}));
  }
  EXPECT_EQ(frames.Next(received), warden::FrameReader::Result::kMessage);
  EXPECT_EQ(received.content(), "hello");
  EXPECT_EQ(splitter.errors(), "oops");
  frames.Add("text that a step printed");
  EXPECT_EQ(frames.Next(received), warden::FrameReader::Result::kMalformed);
}

TEST(Warden, ReadsANameOnlyFromAWholeQuery) {
  const std::string query("\0\1\1\0\0\1\0\0\0\0\0\0\1A\7invalid\0\0\1\0\1", 27);
  EXPECT_EQ(warden::Question::Parse(query).value_or(warden::Question()).name,
            "a.invalid");
  for (size_t size = 0; size < query.size(); ++size) {
    EXPECT_FALSE(warden::Question::Parse(query.substr(0, size)));
  }
}

// The files are as the kernel's cgroup-v2 document describes them.
TEST(Warden, KnowsASensitiveFileOnlyDirectlyBelowAHome) {
  const auto below = [](const char* path) {
    return warden::BelowAHome(path, ".ssh").value_or("");
  };
  EXPECT_EQ(below("/home/agent/.ssh"), ".ssh");
  EXPECT_EQ(below("/home/other/.ssh/id"), ".ssh/id");
  EXPECT_EQ(below("/root/.ssh/id"), ".ssh/id");
  EXPECT_EQ(below("/home/agent/trial/home/.ssh/id"), ".ssh/id");
  for (const char* path :
       {"/repo/.ssh", "/home/agent/copy/home/.ssh/id", "/.ssh",
        "/home/agent/.sshd", "/home/agent", "/", ""}) {
    EXPECT_EQ(below(path), "") << path;
  }
}

TEST(Warden, ReadsCgroupV2) {
  const Scratch cgroup;
  cgroup.Write("memory.events",
               "low 0\nhigh 0\nmax 9\noom 1\noom_kill 2\noom_group_kill 0\n");
  cgroup.Write("memory.max", "536870912\n");
  cgroup.Write("memory.peak", "4096\n");
  cgroup.Write("pids.max", "max\n");
  cgroup.Write("pids.events", "max 3\n");
  cgroup.Write("cpu.stat",
               "usage_usec 500\nuser_usec 400\nnr_periods 9\nnr_throttled "
               "7\nthrottled_usec 600\n");
  const warden::Counters read = warden::Counters::Read(cgroup.path());
  EXPECT_EQ(std::tie(read.oom_kills, read.peak_memory, read.pids_limit,
                     read.forks_refused, read.cpu_us, read.throttled_us),
            std::make_tuple(2, 4096, 0, 3, 500, 600));

  // The host ran out, and not the step.
  cgroup.Write("memory.events", "low 0\nhigh 0\nmax 0\noom 0\noom_kill 1\n");
  EXPECT_EQ(warden::Counters::Read(cgroup.path()).oom_kills, 0);
}

TEST(Warden, SaysWhenThereAreNoCounters) {
  EXPECT_FALSE(warden::Counters::Read(Scratch().path()).available);
}

}  // namespace
}  // namespace agentvault::testing
