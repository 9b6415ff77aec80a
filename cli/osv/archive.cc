#include "cli/osv/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::cli {
namespace {

constexpr size_t kPieceBytes = 16384;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

absl::Status ArchiveError(const Archive& file, const std::string& name) {
  const char* why = archive_error_string(file.get());
  return Invalid(OneLine(name), ": ", why == nullptr ? "it is truncated" : why);
}

absl::StatusOr<std::string> ReadEntry(const Archive& file,
                                      const std::string& name,
                                      size_t max_bytes) {
  std::string text;
  std::array<char, kPieceBytes> piece;
  for (la_ssize_t size = 0; (size = archive_read_data(file.get(), piece.data(),
                                                      piece.size())) != 0;) {
    if (size < 0) return ArchiveError(file, name);
    text.append(piece.data(), size);
    if (text.size() > max_bytes) {
      return Invalid(OneLine(name), ": it exceeds the limit of ",
                     max_bytes >> 20, " MiB");
    }
  }
  return text;
}

}  // namespace

absl::Status ReadJsonInZip(absl::string_view bytes, const std::string& name,
                           size_t max_entry_bytes, const EntrySink& sink) {
  const Archive zip(archive_read_new(), archive_read_free);
  // Only this reader notices that the end is missing.
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_memory(zip.get(), bytes.data(), bytes.size()) !=
      ARCHIVE_OK)
    return Invalid(OneLine(name), ": it is not a zip file, or is truncated");
  archive_entry* entry = nullptr;
  for (int read = 0;
       (read = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    if (read < ARCHIVE_WARN) return ArchiveError(zip, name);
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || !absl::EndsWithIgnoreCase(path, ".json") ||
        absl::StartsWith(path, "__MACOSX/"))
      continue;
    const std::string where = absl::StrCat(name, ": ", path);
    ASSIGN_OR_RETURN(const std::string text,
                     ReadEntry(zip, where, max_entry_bytes));
    RETURN_IF_ERROR(sink(where, text));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadGzip(const Path& path, size_t max_bytes) {
  const Archive gzip(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(gzip.get());
  archive_read_support_format_raw(gzip.get());
  archive_entry* entry = nullptr;
  if (archive_read_open_filename(gzip.get(), path.c_str(), kPieceBytes) !=
          ARCHIVE_OK ||
      archive_read_next_header(gzip.get(), &entry) != ARCHIVE_OK)
    return ArchiveError(gzip, path);
  return ReadEntry(gzip, path, max_bytes);
}

absl::Status WriteGzip(const Path& path,
                       const std::vector<absl::string_view>& pieces) {
  ASSIGN_OR_RETURN(NewFile file, NewFile::Create(path, 0644));
  const Archive gzip(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
      archive_entry_new(), archive_entry_free);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_write_add_filter_gzip(gzip.get());
  archive_write_set_format_raw(gzip.get());
  const auto put = [&gzip](absl::string_view text) {
    return archive_write_data(gzip.get(), text.data(), text.size()) >= 0;
  };
  const bool written =
      archive_write_open_filename(gzip.get(), file.temporary().c_str()) ==
          ARCHIVE_OK &&
      archive_write_header(gzip.get(), entry.get()) == ARCHIVE_OK &&
      std::ranges::all_of(pieces, put) &&
      archive_write_close(gzip.get()) == ARCHIVE_OK;
  return written ? file.Commit() : ArchiveError(gzip, path);
}

}  // namespace agentvault::cli
