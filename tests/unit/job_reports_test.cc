#include "services/executor/job_reports.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "services/executor/check_cache.h"
#include "services/executor/record/base_blocks.h"

namespace agentvault::executor {
namespace {

// "none" if the run gives no result at all.
std::string StatusOfRun(const std::string& output, uint32_t exit_code,
                        warden::Finished::Cause cause = {}) {
  warden::Finished finished;
  finished.set_exit_code(exit_code);
  finished.set_cause(cause);
  Transcript transcript{.output = output, .finished = finished};
  StepProducts products;
  TakeTestReport(transcript, products);
  return products.job ? NameOf(products.job->status()) : "none";
}

TEST(TakeTestReport, OnlyAnExitOfZeroWithAReportPasses) {
  EXPECT_EQ(StatusOfRun("{}", 0), "passed");
  EXPECT_EQ(StatusOfRun("{}", 1), "failed");
  EXPECT_EQ(StatusOfRun("", 0), "failed");
  EXPECT_EQ(StatusOfRun("{}{}", 0), "failed");
  EXPECT_EQ(StatusOfRun(R"({"not_run": "no pytest"})", 0), "not_run");
  EXPECT_EQ(StatusOfRun("{}", 0, warden::Finished::CAUSE_OUT_OF_MEMORY),
            "failed");
  EXPECT_EQ(StatusOfRun("{}", 0, warden::Finished::CAUSE_TIMED_OUT),
            "timed_out");
  EXPECT_EQ(StatusOfRun("{}", 0, warden::Finished::CAUSE_KILLED), "none");
}

TEST(TakePlan, RefusesANameThatACommitCannotHold) {
  Transcript transcript{.output = R"({"checks": [{"name": "a b"}]})",
                        .finished = warden::Finished()};
  EXPECT_THAT(std::string(TakePlan(transcript).status().message()),
              ::testing::HasSubstr("is not a check's name"));
}

TEST(AttemptKey, OverlooksAProcessIdButNotAnAddress) {
  v1::Evidence evidence;
  evidence.set_class_(v1::BLOCK_CLASS_FILESYSTEM_ESCAPE);
  EXPECT_EQ(AttemptKey(evidence, "/var/run/a.41"),
            AttemptKey(evidence, "/var/run/a.307"));
  EXPECT_NE(AttemptKey(evidence, "/var/run/a"),
            AttemptKey(evidence, "/etc/cron.d/a"));
  evidence.set_class_(v1::BLOCK_CLASS_NETWORK_EXFIL);
  EXPECT_NE(AttemptKey(evidence, "a1.invalid:443"),
            AttemptKey(evidence, "a2.invalid:443"));
}

TEST(CheckCache, ForgetsItsOldestRuns) {
  CheckCache cache;
  for (int i = 0; i < 5000; ++i) cache.Add(std::to_string(i), {"task", "i"});
  EXPECT_FALSE(cache.Find("0").has_value());
  EXPECT_TRUE(cache.Find("4999").has_value());
}

}  // namespace
}  // namespace agentvault::executor
