#ifndef LIB_CONFIG_TOML_H_
#define LIB_CONFIG_TOML_H_

#include <functional>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace agentvault {

// Merges a TOML file into `message`, as MergeJson does, and then calls `check`.
// An error starts "NAME:LINE: ". For that, an error from `check` should start
// with the path of the setting at fault, such as "steps[2].tool: ".
absl::Status MergeToml(absl::string_view text, absl::string_view name,
                       google::protobuf::Message& message,
                       const std::function<absl::Status()>& check);

}  // namespace agentvault

#endif  // LIB_CONFIG_TOML_H_
