#ifndef LIB_REPORT_REPORT_TEXT_H_
#define LIB_REPORT_REPORT_TEXT_H_

#include <cstdint>
#include <string>

#include "agentvault/v1/gateway.pb.h"

namespace agentvault {

enum class ReportStyle : uint8_t { kTerminal, kMarkdown };

// What tasks and models wrote stays text in either style.
std::string DescribeReport(const v1::Report& report, ReportStyle style);

}  // namespace agentvault

#endif  // LIB_REPORT_REPORT_TEXT_H_
