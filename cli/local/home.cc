#include "cli/local/home.h"

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "lib/base/embedded.h"
#include "lib/base/status.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

// TOML allows each table only once, and users paste tables from the manual.
std::string AsComments(absl::string_view toml) {
  std::string text(toml);
  RE2::GlobalReplace(&text, R"((?m)^([^#\n]))", R"(# \1)");
  return text;
}

}  // namespace

absl::Status CreateHome(const Settings& settings, const NewLog& log) {
  RETURN_IF_ERROR(CreateLog(settings, log));
  // The policy is written out in full, since its text is what auditors see.
  for (const auto& [file, text] :
       {std::pair(settings.PolicyFile(),
                  std::string(EmbeddedFiles().at(
                      "services/executor/policy/policy.toml"))),
        std::pair(settings.GatewayFile(),
                  AsComments(EmbeddedFiles().at(
                      "services/gateway/config/gateway.toml")))}) {
    if (!Exists(file)) RETURN_IF_ERROR(WriteFile(file, text));
  }
  return absl::OkStatus();
}

absl::Status CopyTree(const Path& from, const Path& to) {
  if (!Exists(from)) return absl::OkStatus();
  if (std::error_code ignored; !std::filesystem::is_directory(from, ignored)) {
    ASSIGN_OR_RETURN(NewFile file, NewFile::Create(to));
    RETURN_IF_ERROR(ReadInPieces(
        from, [&file](absl::string_view bytes) { return file.Append(bytes); }));
    return file.Commit();
  }
  RETURN_IF_ERROR(MakeDirectories(to));
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListDirectory(from));
  for (const Path& entry : entries) {
    RETURN_IF_ERROR(CopyTree(entry, to / entry.filename()));
  }
  return absl::OkStatus();
}

absl::Status MoveToArchive(const Path& home, const Path& name,
                           const Path& archive) {
  if (!Exists(home / name)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirectories((archive / name).parent_path()));
  return Rename(home / name, archive / name);
}

absl::StatusOr<std::string> HashFile(const Path& file) {
  Hasher hasher;
  RETURN_IF_ERROR(ReadInPieces(file, [&hasher](absl::string_view bytes) {
    hasher.Add(bytes);
    return absl::OkStatus();
  }));
  return absl::BytesToHexString(hasher.Finish());
}

Path NewArchivePath(const Path& home) {
  return home / "archive" /
         absl::FormatTime("%Y%m%dT%H%M%E3SZ", absl::Now(), absl::UTCTimeZone());
}

}  // namespace agentvault::cli
