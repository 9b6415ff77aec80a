// Jobs as a person reads them. A run of jobs is told as one thing, so that the
// agent's own steps stand out.

#ifndef CLI_JOB_TEXT_H_
#define CLI_JOB_TEXT_H_

#include <string>

#include "agentvault/v1/gateway.pb.h"

namespace agentvault::cli {

// What the run of jobs that has this step is for, such as "check the patch". ""
// if the step is not a job.
std::string PurposeOfJobs(const v1::Step& step);

// It has ended without doing its work. A check that fails has done its work.
bool IsFailedJob(const v1::Step& step);

// Such as "failed (3 passed, 1 failed)". "" unless it is a check with a result.
std::string DescribeCheckRun(const v1::Step& step);

// One line for the steps from the index `first` to `last`, such as
// "Steps 5-8: check the patch (test failed, lint passed)".
std::string DescribeJobs(const v1::Task& task, int first, int last);

}  // namespace agentvault::cli

#endif  // CLI_JOB_TEXT_H_
