// Chores and tools: the files that ship, and the operator's own.

#ifndef LIB_CATALOG_CATALOG_H_
#define LIB_CATALOG_CATALOG_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/base/files.h"
#include "lib/base/json.h"

namespace agentvault {

// Those that ship with this release, by name.
const v1::Catalog& ShippedCatalog();

// Adds `home`/chores/*.toml and `home`/tools/*.toml. A file replaces a shipped
// one of the same name. An error names the file and the line.
absl::StatusOr<v1::Catalog> LoadCatalog(const Path& home);

// The chore named `name` or, if that is empty, the one that ChoreForWords gives
// or else the fallback. It comes with its tools' definitions.
absl::StatusOr<v1::Chore> ChooseChore(const v1::Catalog& catalog,
                                      const std::string& name,
                                      const std::string& task,
                                      bool has_change = false);

// Null if the chore has no such tool. A task from before an upgrade gets this
// release's version of a built-in one, which is what the image can run.
const v1::Tool* FindTool(const v1::Chore& chore, const std::string& name);

// True if it has a result before any model is asked.
bool HasFixedReport(const v1::Chore& chore);

// It reviews a change, and has a tool that runs on either side of it.
bool HasTrials(const v1::Chore& chore);

// InvalidArgument, in words that a model can act on, unless they fit the tool.
absl::Status CheckArguments(const v1::Tool& tool, const Json& arguments);

// The first standard step that is exactly this call, or null.
const v1::PlannedStep* FindStandardStep(const v1::Chore& chore,
                                        const std::string& tool,
                                        const Json& arguments);

// What a pin calls this tool, and its hash. Comments and layout do not count.
std::string PinName(const v1::Tool& tool);
std::string ToolHash(const v1::Tool& tool);

}  // namespace agentvault

#endif  // LIB_CATALOG_CATALOG_H_
