#include "lib/tlog/known_checkpoints.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

absl::StatusOr<CheckpointNote> ReadCheckpointFile(const Path& file) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file));
  std::string text = NormalizeTextFile(bytes);
  if (const absl::StatusOr<Json> json = ParseJson(text); json.ok()) {
    text = TextOf(*json, "note");
  }
  absl::StatusOr<CheckpointNote> note = CheckpointNote::Parse(
      absl::StrCat(absl::StripAsciiWhitespace(text), "\n"));
  RETURN_IF_ERROR(
      Annotate(note.status(), file.string() + " is not a checkpoint"));
  return note;
}

absl::StatusOr<std::vector<CheckpointNote>> ReadKnownCheckpoints(
    const Path& directory, const std::string& origin) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListDirectory(directory));
  std::vector<CheckpointNote> known;
  for (const Path& file : files) {
    if (file.filename().string().starts_with('.')) continue;  // Half written.
    ASSIGN_OR_RETURN(CheckpointNote note, ReadCheckpointFile(file));
    if (note.checkpoint.origin == origin) known.push_back(std::move(note));
  }
  std::ranges::sort(known, {}, [](const CheckpointNote& note) {
    return note.checkpoint.size;
  });
  return known;
}

absl::Status KeepCheckpoint(const Path& directory, const CheckpointNote& note) {
  RETURN_IF_ERROR(MakeDirectories(directory));
  return WriteFile(
      directory / absl::StrCat("kept-", note.checkpoint.size, "-",
                               absl::BytesToHexString(
                                   note.checkpoint.root.substr(0, 8))),
      note.text);
}

v1::Loss LossUpTo(const Checkpoint& known, uint64_t start) {
  v1::Loss loss;
  loss.set_origin(known.origin);
  loss.set_start(start);
  loss.set_end(known.size);
  loss.set_root(FormatHash(known.root));
  return loss;
}

std::string LostRange(const v1::Loss& loss) {
  return absl::StrCat(loss.start(), "-", loss.end());
}

}  // namespace agentvault
