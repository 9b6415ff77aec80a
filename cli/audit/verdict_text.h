#ifndef CLI_AUDIT_VERDICT_TEXT_H_
#define CLI_AUDIT_VERDICT_TEXT_H_

#include <string>

#include "agentvault/v1/audit.pb.h"
#include "lib/record/ledger_api.h"
#include "lib/task/trail.h"

namespace agentvault::cli {

// `trail` holds the verified commits of a task, if the verdict is on one. Its
// steps' titles are read from `log`, and checked against their hashes.
std::string DescribeVerdict(const v1::Verdict& verdict, const Trail& trail,
                            LogReader& log);

std::string DescribeFailure(const v1::Fault& fault);

std::string DescribeApprover(const v1::Approval& approval);

}  // namespace agentvault::cli

#endif  // CLI_AUDIT_VERDICT_TEXT_H_
