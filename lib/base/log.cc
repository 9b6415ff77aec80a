#include "lib/base/log.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "spdlog/spdlog.h"

namespace agentvault {
namespace {

std::shared_ptr<spdlog::logger>& Logger() {
  static std::shared_ptr<spdlog::logger> logger;
  return logger;
}

Masker& Secrets() {
  static Masker secrets;
  return secrets;
}

std::string Quote(absl::string_view text) {
  return DumpJson(OneLine(Secrets().Mask(text), 2000));
}

void Log(spdlog::level::level_enum level, absl::string_view message,
         LogFields fields) {
  if (Logger() == nullptr) return;
  std::string members = absl::StrCat("\"message\":", Quote(message));
  for (const auto& [name, value] : fields) {
    if (!value.empty()) {
      absl::StrAppend(&members, ",\"", name, "\":", Quote(value));
    }
  }
  Logger()->log(level, spdlog::string_view_t(members));
}

}  // namespace

void StartLogging(const std::string& service) {
  Logger() = spdlog::stderr_logger_mt(service);
  Logger()->set_pattern(
      R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","service":"%n",%v})",
      spdlog::pattern_time_type::utc);
}

void MaskInLogs(Masker secrets) { Secrets() = std::move(secrets); }

void LogInfo(absl::string_view message, LogFields fields) {
  Log(spdlog::level::info, message, fields);
}

void LogWarning(absl::string_view message, LogFields fields) {
  Log(spdlog::level::warn, message, fields);
}

void LogError(absl::string_view message, LogFields fields) {
  Log(spdlog::level::err, message, fields);
}

}  // namespace agentvault
