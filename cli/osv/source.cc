#include "cli/osv/source.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "cli/osv/archive.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/config/text_file.h"

namespace agentvault::cli {
namespace {

constexpr size_t kMaxRecordBytes = size_t{32} << 20;
constexpr size_t kMaxZipBytes = size_t{2} << 30;
// In a copy of several ecosystems, each has this many records of its own, or a
// tenth of them all. Fewer are strays.
constexpr size_t kManyRecords = 100;

Json Only(const Json& object, std::initializer_list<const char*> names) {
  Json kept = Json::object();
  for (const char* name : names) {
    if (!Member(object, name).is_null()) kept[name] = Member(object, name);
  }
  return kept;
}

absl::StatusOr<OsvRecord> ParseRecord(absl::string_view text) {
  ASSIGN_OR_RETURN(const Json json, ParseJson(DecodeTextFile(text)));
  OsvRecord record;
  record.id = TextOf(json, "id");
  if (record.id.empty())
    return Invalid("it is not an OSV record, because it has no id");
  record.modified = TextOf(json, "modified");
  record.withdrawn = !TextOf(json, "withdrawn").empty();
  Json brief = Only(
      json, {"id", "modified", "aliases", "upstream", "summary", "severity"});
  if (TextOf(json, "summary").empty())
    brief["summary"] = ToUtf8(TextOf(json, "details").substr(0, 200));
  brief["database_specific"] =
      Only(Member(json, "database_specific"), {"severity"});

  std::map<std::pair<std::string, std::string>, Json> by_package;
  for (const Json& affected : Member(json, "affected")) {
    const Json& package = Member(affected, "package");
    const std::string ecosystem = TextOf(package, "ecosystem");
    // A release follows the colon, as in "Debian:12".
    if (!ecosystem.empty())
      record.ecosystems.insert(ecosystem.substr(0, ecosystem.find(':')));
    if (record.withdrawn ||
        std::ranges::count(AuditedEcosystems(), ecosystem) == 0) {
      continue;
    }
    Json kept = Only(affected, {"package", "ranges", "versions", "severity"});
    kept["database_specific"] =
        Only(Member(affected, "database_specific"), {"informational"});
    // The parts of the package that have the flaw.
    for (const Json& part :
         Member(Member(affected, "ecosystem_specific"), "imports")) {
      kept["ecosystem_specific"]["imports"].push_back(Only(part, {"path"}));
    }
    by_package[{ecosystem, OneLine(TextOf(package, "name"), 1000)}].push_back(
        std::move(kept));
  }
  for (auto& [package, affected] : by_package) {
    brief["affected"] = std::move(affected);
    absl::StrAppend(&record.lines[package.first], package.second, "\t",
                    DumpJson(brief), "\n");
  }
  return record;
}

absl::Status AddRecord(const std::string& where, absl::string_view text,
                       OsvSource& source) {
  absl::StatusOr<OsvRecord> record = ParseRecord(text);
  RETURN_IF_ERROR(Annotate(record.status(), OneLine(where)));
  source.records.push_back(*std::move(record));
  return absl::OkStatus();
}

absl::Status Empty(const std::string& name) {
  return Invalid(OneLine(name), ": it holds no OSV record");
}

bool Ends(const Path& file, const char* ending) {
  return absl::EndsWithIgnoreCase(file.string(), ending);
}

absl::Status Gather(const Path& path, OsvSource& loose,
                    std::vector<OsvSource>& zips) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    ASSIGN_OR_RETURN(const std::vector<Path> children, ListDirectory(path));
    for (const Path& child : children) {
      const bool wanted = Ends(child, ".json") || Ends(child, ".zip") ||
                          std::filesystem::is_directory(
                              std::filesystem::symlink_status(child, ignored));
      if (wanted && !child.filename().string().starts_with('.'))
        RETURN_IF_ERROR(Gather(child, loose, zips));
    }
    return absl::OkStatus();
  }
  const bool is_record = Ends(path, ".json");
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(path, is_record ? kMaxRecordBytes : kMaxZipBytes));
  if (is_record) return AddRecord(path, bytes, loose);
  ASSIGN_OR_RETURN(OsvSource zip, ReadOsvZip(bytes, path));
  zips.push_back(std::move(zip));
  return absl::OkStatus();
}

// As in "PyPI/all.zip", "PyPI.zip" or a directory "PyPI".
bool IsNamedFor(const Path& source, const std::string& ecosystem) {
  return std::ranges::any_of(std::array{source.stem(), source.filename(),
                                        source.parent_path().filename()},
                             [&ecosystem](const Path& part) {
                               return absl::EqualsIgnoreCase(part.string(),
                                                             ecosystem);
                             });
}

}  // namespace

std::set<std::string> OsvSource::Covered() const {
  if (kind == Kind::kSingleRecords) return {};
  size_t total = 0;
  std::map<std::string, size_t> naming;
  std::map<std::string, size_t> naming_alone;
  for (const OsvRecord& record : records) {
    if (record.withdrawn || record.ecosystems.empty()) continue;
    ++total;
    for (const std::string& ecosystem : record.ecosystems) ++naming[ecosystem];
    if (record.ecosystems.size() == 1)
      ++naming_alone[*record.ecosystems.begin()];
  }
  std::set<std::string> covered;
  for (const auto& [ecosystem, count] : naming) {
    if (count * 2 > total && IsNamedFor(name, ecosystem)) return {ecosystem};
    if (count == total) covered.insert(ecosystem);
  }
  if (covered.size() == 1) return covered;
  covered.clear();
  for (const auto& [ecosystem, count] : naming_alone) {
    if (count >= kManyRecords || count * 10 >= total) covered.insert(ecosystem);
  }
  return covered;
}

absl::StatusOr<OsvSource> ReadOsvZip(absl::string_view bytes,
                                     const std::string& name) {
  OsvSource source;
  source.name = name;
  RETURN_IF_ERROR(ReadJsonInZip(
      bytes, name, kMaxRecordBytes,
      [&source](const std::string& where, absl::string_view text) {
        return AddRecord(where, text, source);
      }));
  if (source.records.empty()) return Empty(name);
  return source;
}

absl::StatusOr<std::vector<OsvSource>> ReadOsvPath(const Path& path) {
  OsvSource loose;
  std::vector<OsvSource> sources;
  RETURN_IF_ERROR(Gather(path, loose, sources));
  if (!loose.records.empty()) {
    loose.name = path;
    // Records that lie beside zips are additions to them.
    loose.kind = sources.empty() && loose.records.size() > 1
                     ? OsvSource::Kind::kDirectory
                     : OsvSource::Kind::kSingleRecords;
    sources.push_back(std::move(loose));
  }
  if (sources.empty()) return Empty(path);
  return sources;
}

}  // namespace agentvault::cli
