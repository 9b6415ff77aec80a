#include "cli/osv/database.h"

#include "absl/strings/str_split.h"
#include "cli/osv/archive.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace agentvault::cli {
namespace {

constexpr size_t kMaxDatabaseBytes = size_t{2} << 30;

Path FileOf(const Path& directory, const std::string& ecosystem) {
  return directory / (ecosystem + ".gz");
}

}  // namespace

absl::StatusOr<OsvDatabase> OsvDatabase::Read(const Path& directory,
                                              const std::string& ecosystem) {
  const Path file = FileOf(directory, ecosystem);
  if (!Exists(file)) return absl::NotFoundError(file.string());
  ASSIGN_OR_RETURN(const std::string text, ReadGzip(file, kMaxDatabaseBytes));
  OsvDatabase database;
  bool is_header = true;
  for (const absl::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const absl::StatusOr<Json> value =
        ParseJson(is_header ? line : line.substr(line.find('\t') + 1));
    RETURN_IF_ERROR(Annotate(value.status(), file.string()));
    if (is_header) {
      database.newest = TextOf(*value, "newest");
      database.partial = Member(*value, "partial") == true;
    } else {
      const std::string id = TextOf(*value, "id");
      absl::StrAppend(&database.lines[id], line, "\n");
      database.modified[id] = TextOf(*value, "modified");
    }
    is_header = false;
  }
  return database;
}

absl::Status OsvDatabase::Write(const Path& directory,
                                const std::string& ecosystem) const {
  Json about = {
      {"ecosystem", ecosystem}, {"loaded", TimestampNow()}, {"newest", newest}};
  if (partial) about["partial"] = true;
  const std::string header = DumpJson(about) + "\n";
  std::vector<absl::string_view> pieces = {header};
  for (const auto& [id, text] : lines) pieces.emplace_back(text);
  RETURN_IF_ERROR(MakeDirectories(directory));
  return WriteGzip(FileOf(directory, ecosystem), pieces);
}

}  // namespace agentvault::cli
