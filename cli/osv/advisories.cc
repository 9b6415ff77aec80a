#include "cli/osv/advisories.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <memory>

#include "absl/strings/match.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/config/text_file.h"

namespace agentvault::cli {
namespace {

constexpr size_t kMaxRecordBytes = size_t{32} << 20;
constexpr size_t kMaxZipBytes = size_t{2} << 30;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

Json Only(const Json& object, std::initializer_list<const char*> names) {
  Json kept = Json::object();
  for (const char* name : names) {
    if (!Member(object, name).is_null()) kept[name] = Member(object, name);
  }
  return kept;
}

absl::Status Complaint(const Archive& file, const std::string& name) {
  const char* why = archive_error_string(file.get());
  return Invalid(OneLine(name), ": ", why == nullptr ? "it is cut short" : why);
}

absl::StatusOr<std::string> ReadEntry(const Archive& zip,
                                      const std::string& name) {
  std::string text;
  std::array<char, 16384> piece;
  for (la_ssize_t size = 0; (size = archive_read_data(zip.get(), piece.data(),
                                                      piece.size())) != 0;) {
    if (size < 0) return Complaint(zip, name);
    text.append(piece.data(), size);
    if (text.size() > kMaxRecordBytes)
      return Invalid(OneLine(name), ": it is past the limit of 32 MiB");
  }
  return text;
}

absl::Status WriteGzip(const Path& path, const std::string& header,
                       const std::map<std::string, std::string>& lines) {
  ASSIGN_OR_RETURN(NewFile file, NewFile::Create(path, 0644));
  const Archive gzip(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
      archive_entry_new(), archive_entry_free);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_write_add_filter_gzip(gzip.get());
  archive_write_set_format_raw(gzip.get());
  const auto put = [&gzip](const std::string& text) {
    return archive_write_data(gzip.get(), text.data(), text.size()) >= 0;
  };
  const bool written =
      archive_write_open_filename(gzip.get(), file.temporary().c_str()) ==
          ARCHIVE_OK &&
      archive_write_header(gzip.get(), entry.get()) == ARCHIVE_OK &&
      put(header) &&
      std::ranges::all_of(
          lines, [&put](const auto& record) { return put(record.second); }) &&
      archive_write_close(gzip.get()) == ARCHIVE_OK;
  return written ? file.Commit() : Complaint(gzip, path);
}

}  // namespace

absl::Status Advisories::AddRecord(absl::string_view text) {
  ASSIGN_OR_RETURN(const Json record, ParseJson(DecodeTextFile(text)));
  const std::string id = TextOf(record, "id");
  if (id.empty()) return Invalid("it is not an OSV record, since it has no id");
  if (!Member(record, "withdrawn").is_null()) return absl::OkStatus();
  Json brief =
      Only(record, {"id", "aliases", "upstream", "summary", "severity"});
  if (TextOf(record, "summary").empty())
    brief["summary"] = ToUtf8(TextOf(record, "details").substr(0, 200));
  brief["database_specific"] =
      Only(Member(record, "database_specific"), {"severity"});

  std::map<std::pair<std::string, std::string>, Json> by_package;
  for (const Json& affected : Member(record, "affected")) {
    const Json& package = Member(affected, "package");
    Json kept = Only(affected, {"package", "ranges", "versions", "severity"});
    kept["database_specific"] =
        Only(Member(affected, "database_specific"), {"informational"});
    by_package[{TextOf(package, "ecosystem"),
                OneLine(TextOf(package, "name"), 1000)}]
        .push_back(std::move(kept));
  }
  // One record is in the zip of each ecosystem that it touches.
  for (auto& [ecosystem, shelf] : shelves_) shelf.lines.erase(id);
  for (auto& [package, affected] : by_package) {
    if (std::ranges::count(kEcosystems, package.first) == 0) continue;
    brief["affected"] = std::move(affected);
    Shelf& shelf = shelves_[package.first];
    absl::StrAppend(&shelf.lines[id], package.second, "\t", DumpJson(brief),
                    "\n");
    shelf.newest = std::max(shelf.newest, TextOf(record, "modified"));
  }
  return absl::OkStatus();
}

absl::Status Advisories::AddZip(absl::string_view bytes,
                                const std::string& name) {
  const Archive zip(archive_read_new(), archive_read_free);
  // Only this reader notices that the end is missing.
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_memory(zip.get(), bytes.data(), bytes.size()) !=
      ARCHIVE_OK)
    return Complaint(zip, name);
  archive_entry* entry = nullptr;
  for (int read = 0;
       (read = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    if (read < ARCHIVE_WARN) return Complaint(zip, name);
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || !absl::EndsWithIgnoreCase(path, ".json") ||
        absl::StartsWith(path, "__MACOSX/"))
      continue;
    const std::string where = absl::StrCat(name, ": ", path);
    ASSIGN_OR_RETURN(const std::string text, ReadEntry(zip, where));
    RETURN_IF_ERROR(Annotate(AddRecord(text), OneLine(where)));
  }
  return absl::OkStatus();
}

absl::Status Advisories::AddPath(const Path& path) {
  const auto is = [](const Path& file, const char* ending) {
    return absl::EndsWithIgnoreCase(file.string(), ending);
  };
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) {
    ASSIGN_OR_RETURN(
        const std::string bytes,
        ReadFile(path, is(path, ".json") ? kMaxRecordBytes : kMaxZipBytes));
    return is(path, ".json")
               ? Annotate(AddRecord(bytes), OneLine(path.string()))
               : AddZip(bytes, path);
  }
  ASSIGN_OR_RETURN(const std::vector<Path> children, ListDirectory(path));
  for (const Path& child : children) {
    const bool wanted = is(child, ".json") || is(child, ".zip") ||
                        std::filesystem::is_directory(
                            std::filesystem::symlink_status(child, ignored));
    if (wanted && !child.filename().string().starts_with('.'))
      RETURN_IF_ERROR(AddPath(child));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::map<std::string, uint64_t>> Advisories::Write(
    const Path& folder) const {
  if (shelves_.empty())
    return Invalid("there is no record for PyPI, npm, crates.io or Go in that");
  RETURN_IF_ERROR(MakeDirectories(folder));
  std::map<std::string, uint64_t> counts;
  for (const auto& [ecosystem, shelf] : shelves_) {
    const Json header = {{"ecosystem", ecosystem},
                         {"loaded", TimestampNow()},
                         {"newest", shelf.newest}};
    RETURN_IF_ERROR(WriteGzip(folder / (ecosystem + ".gz"),
                              DumpJson(header) + "\n", shelf.lines));
    counts[ecosystem] = shelf.lines.size();
  }
  return counts;
}

}  // namespace agentvault::cli
