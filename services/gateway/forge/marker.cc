#include "services/gateway/forge/marker.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"

namespace agentvault::gateway {

std::string AsStored(const std::string& text) {
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\r", ""}});
}

std::optional<SignOff> SignOff::Of(const std::string& body) {
  static const LazyRE2 kEnd = {
      R"((?:\A|\n)(<!-- agent-vault [^\n]* -->)\n\n)"
      R"(Agent-Vault-Task: \S+\nAgent-Vault-Receipt: (\S+)\z)"};
  SignOff end;
  if (RE2::PartialMatch(AsStored(body), *kEnd, &end.marker, &end.receipt_hash))
    return end;
  return std::nullopt;
}

}  // namespace agentvault::gateway
