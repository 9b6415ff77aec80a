#include "cli/console.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::cli {

Exit Invocation::Show(const Json& value, absl::string_view text,
                      int code) const {
  RETURN_IF_ERROR(WriteAll(STDOUT_FILENO,
                           json ? DumpJson(value, 2) + "\n" : Printable(text)));
  return code;
}

absl::Status Invocation::CheckCanAsk(absl::string_view flags) const {
  if (!json && isatty(STDIN_FILENO) == 1) return absl::OkStatus();
  return Invalid(
      "nothing was done, because this command asks for confirmation only at a "
      "terminal",
      json ? " and without --json" : "", "; pass ", flags);
}

void Say(absl::string_view line) {
  WriteAll(STDERR_FILENO, Printable(line) + "\n").IgnoreError();
}

bool Confirm(absl::string_view question) {
  if (isatty(STDIN_FILENO) != 1) return false;
  std::cerr << question << " [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  absl::StripAsciiWhitespace(&answer);
  return absl::EqualsIgnoreCase(answer, "y") ||
         absl::EqualsIgnoreCase(answer, "yes");
}

int ReportError(const absl::Status& error, bool json) {
  Say(absl::StrCat("agent-vault: ", error.message()));
  if (json) {
    const Json body = {{"error", std::string(error.message())},
                       {"code", absl::AsciiStrToLower(
                                    absl::StatusCodeToString(error.code()))}};
    WriteAll(STDOUT_FILENO, DumpJson(body, 2) + "\n").IgnoreError();
  }
  if (IsTransient(error)) return kExitUnreachable;
  return absl::IsDataLoss(error) ? kExitNegative : kExitBadInput;
}

}  // namespace agentvault::cli
