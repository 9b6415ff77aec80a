// Structured logs: one JSON object a line, on standard error. Thread-safe.

#ifndef LIB_BASE_LOG_H_
#define LIB_BASE_LOG_H_

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "lib/base/masker.h"

namespace agentvault {

// Anything about a task carries "task_id".
using LogFields =
    std::initializer_list<std::pair<const char*, absl::string_view>>;

// Names the program in each line. Until this is called, nothing is logged.
void StartLogging(const std::string& service);

// Call it before there are other threads.
void MaskInLogs(Masker secrets);

void LogInfo(absl::string_view message, LogFields fields = {});
void LogWarning(absl::string_view message, LogFields fields = {});
void LogError(absl::string_view message, LogFields fields = {});

}  // namespace agentvault

#endif  // LIB_BASE_LOG_H_
