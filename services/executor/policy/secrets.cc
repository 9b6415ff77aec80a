#include "services/executor/policy/secrets.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"
#include "services/executor/policy/egress_rules.h"

namespace agentvault::executor {
namespace {

constexpr size_t kMaxSecretBytes = 8192;

// Clients encode a password, so the placeholder may be inside that.
std::string Replace(const std::string& value, const std::string& placeholder,
                    const std::string& secret) {
  constexpr absl::string_view kBasic = "Basic ";
  std::string decoded;
  if (absl::StartsWithIgnoreCase(value, kBasic) &&
      absl::Base64Unescape(value.substr(kBasic.size()), &decoded) &&
      absl::StrContains(decoded, placeholder)) {
    return absl::StrCat(
        kBasic, absl::Base64Escape(decoded.replace(
                    decoded.find(placeholder), placeholder.size(), secret)));
  }
  const size_t at = value.find(placeholder);
  return at == std::string::npos
             ? value
             : std::string(value).replace(at, placeholder.size(), secret);
}

}  // namespace

std::string PlaceholderFor(const std::string& name) {
  return "agent-vault-" + name + "-placeholder";
}

absl::StatusOr<Secrets> Secrets::Load(const PolicyFile& policy) {
  Secrets loaded;
  std::vector<std::string> values;
  for (const PolicyFile::Secret& secret : policy.secrets()) {
    const std::string at = absl::StrCat("secrets[", values.size(), "].file");
    const absl::StatusOr<std::string> bytes =
        ReadFile(secret.file(), kMaxSecretBytes);
    if (!bytes.ok()) return Invalid(at, ": ", bytes.status().message());
    const std::string& value = values.emplace_back(
        absl::StripAsciiWhitespace(NormalizeTextFile(*bytes)));
    if (value.size() < Masker::kShortestSecret ||
        !std::ranges::all_of(value, absl::ascii_isgraph)) {
      return Invalid(at, ": the secret must be one word of at least ",
                     Masker::kShortestSecret, " ASCII characters");
    }
    loaded.secrets_.emplace_back(secret, value);
  }
  loaded.masker_ = Masker(values);
  return loaded;
}

std::vector<std::string> Secrets::NamesIn(
    const std::vector<std::string>& profiles) const {
  std::vector<std::string> names;
  for (const auto& [secret, value] : secrets_) {
    if (std::ranges::count(profiles, secret.profile()) > 0) {
      names.push_back(secret.name());
    }
  }
  return names;
}

absl::StatusOr<std::vector<std::string>> Secrets::Insert(
    const ProxyRequest& request, const std::vector<std::string>& profiles,
    Headers& headers) const {
  const auto found_by = [&request](const Masker& masker, const Headers& lines) {
    return masker.Finds(request.target) || masker.Finds(request.body) ||
           std::ranges::any_of(lines, [&](const auto& header) {
             return masker.Finds(header.first) || masker.Finds(header.second);
           });
  };
  if (found_by(masker_, request.headers)) {
    return absl::PermissionDeniedError(
        "the request contains the real value of a secret");
  }

  std::vector<std::string> inserted;
  for (const auto& [secret, value] : secrets_) {
    const std::string placeholder = PlaceholderFor(secret.name());
    const std::string name = secret.header().empty()
                                 ? "authorization"
                                 : absl::AsciiStrToLower(secret.header());
    const auto header =
        std::ranges::find(headers, name, &Headers::value_type::first);
    if (header != headers.end() &&
        std::ranges::count(profiles, secret.profile()) > 0 &&
        IsBoundTo(secret, request)) {
      const std::string before = std::exchange(
          header->second, Replace(header->second, placeholder, value));
      if (header->second != before) inserted.push_back(secret.name());
    }
    if (found_by(Masker({placeholder}), headers)) {
      return absl::PermissionDeniedError(
          absl::StrCat("the secret ", secret.name(),
                       " is not bound to this host, method, path or header"));
    }
  }
  return inserted;
}

}  // namespace agentvault::executor
