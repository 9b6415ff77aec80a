// What every command is given, what it prints, and how it ends.

#ifndef CLI_INVOCATION_H_
#define CLI_INVOCATION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/json.h"
#include "lib/config/settings.h"

namespace agentvault::cli {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitNegative = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUnreachable = 3;

// A command's exit code, or the error that stopped it.
using Exit = absl::StatusOr<int>;

// What every command is given.
struct Invocation {
  // Prints `value` with --json, and otherwise `text`, and returns `code`.
  Exit Show(const Json& value, absl::string_view text,
            int code = kExitSuccess) const;

  // InvalidArgument, naming `flags`, unless a person can be asked. A pipe is
  // not a person, and neither is whatever reads --json.
  absl::Status CheckCanAsk(absl::string_view flags = "--yes") const;

  Settings settings;
  // The environment that `settings` came from.
  Environment environment;
  bool json = false;
  // Warnings about the settings, already printed on standard error.
  std::vector<std::string> warnings = {};
  // What follows "--" in `exec`.
  std::vector<std::string> command = {};
};

// Prints a line on standard error, for anything but the command's result.
void Say(absl::string_view line);

// Asks on standard error. False unless a person at a terminal says yes.
bool Confirm(absl::string_view question);

// Reports the error, and returns its exit code.
int ReportError(const absl::Status& error, bool json);

// Which settings a command needs. A mistake in any other does not stop it.
enum class Needs : uint8_t {
  kNothing,
  kHome,    // Only AGENT_VAULT_HOME.
  kClient,  // Also how to reach the services.
  kImage,   // The home, and what the sandbox image is made with.
  kAll,
};

// `env_file` is what --env-file gave, if anything.
absl::StatusOr<Invocation> ReadInvocation(Needs needs, Environment environment,
                                          const Path& env_file, bool json);

}  // namespace agentvault::cli

#endif  // CLI_INVOCATION_H_
