#include "lib/drop/drop_log.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

using Fault = v1::DropEvent::Fault;

}  // namespace

DropLog::DropLog(const Path& clone, GitRemote remote, uint64_t max_bytes)
    : branch_(BareRepo(clone), std::move(remote), "drop"),
      max_bytes_(max_bytes) {}

absl::StatusOr<std::string> DropLog::ReadSince(const std::string& known,
                                               const Visitor& visitor) const {
  ASSIGN_OR_RETURN(std::string tip, branch_.Fetch(max_bytes_));
  if (tip == known) return tip;
  if (!known.empty() && (tip.empty() || !branch_.IsAncestor(known, tip)))
    return Restore(known, tip, visitor);

  // Each commit is its id, and then ":MODE MODE ID ID STATUS" and a path for
  // each file. First parents only, since a restoring merge has the forged
  // history as its second.
  ASSIGN_OR_RETURN(
      const std::string output,
      branch_.clone().Run(
          {{"log", "--first-parent", "-m", "--root", "--reverse", "--raw", "-z",
            "--no-abbrev", "--no-renames", "--format=%H",
            known.empty() ? tip : known + ".." + tip}}));
  const std::vector<std::string> fields =
      absl::StrSplit(output, '\0', absl::SkipEmpty());
  std::string commit;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string field(absl::StripAsciiWhitespace(fields[i]));
    if (!field.starts_with(':')) {
      commit = field;
    } else if (++i; i < fields.size() && fields[i].starts_with("notes/")) {
      RETURN_IF_ERROR(Visit(commit, field, fields[i], visitor));
    }
  }
  return tip;
}

absl::Status DropLog::Visit(const std::string& commit,
                            const std::string& change, const std::string& path,
                            const Visitor& visitor) const {
  const std::vector<std::string> parts = absl::StrSplit(change, ' ');
  const auto fault = [&](FaultKind kind, absl::string_view why) {
    return visitor.on_fault(kind, absl::StrCat(OneLine(path), ": ", why),
                            commit);
  };
  if (parts.at(4) == "D")
    return fault(Fault::KIND_DELETED_NOTE, "the note was deleted");
  if (parts.at(4) != "A")
    return fault(Fault::KIND_EDITED_NOTE, "the note was changed");
  if (parts.at(1) != "100644")
    return fault(Fault::KIND_UNSIGNED_NOTE, "the note is not a regular file");
  const absl::StatusOr<std::string> file =
      branch_.Read(parts.at(3), kMaxNoteBytes);
  if (absl::IsOutOfRange(file.status())) {
    return fault(Fault::KIND_OVERSIZED_NOTE,
                 absl::StrCat("the note exceeds the limit of ",
                              kMaxNoteBytes >> 20, " MiB"));
  }
  RETURN_IF_ERROR(file.status());
  const absl::StatusOr<SignedNote> note = SignedNote::Open(*file);
  if (!note.ok())
    return fault(Fault::KIND_UNSIGNED_NOTE, OneLine(note.status().message()));
  if (note->path() != path) {
    return fault(Fault::KIND_REPLAYED_NOTE,
                 "it is a copy of the note " + note->id);
  }
  return visitor.on_note(*note, commit);
}

absl::StatusOr<std::string> DropLog::Restore(const std::string& known,
                                             const std::string& tip,
                                             const Visitor& visitor) const {
  RETURN_IF_ERROR(
      tip.empty() ? visitor.on_fault(
                        Fault::KIND_DELETED_BRANCH,
                        "the branch 'drop' was deleted; it was at " + known, "")
                  : visitor.on_fault(Fault::KIND_FORCE_PUSH,
                                     "the branch 'drop' was force-pushed, and "
                                     "no longer has the commit " +
                                         known,
                                     tip));
  // If the local clone is lost too, nothing can be restored, so skip to the
  // tip.
  if (!branch_.Has(known)) return tip;
  ASSIGN_OR_RETURN(
      std::string restored,
      tip.empty()
          ? known
          : branch_.Commit({known, tip}, {},
                           "Put back the notes that a force-push removed"));
  RETURN_IF_ERROR(branch_.Push(restored));
  return restored;
}

absl::StatusOr<uint64_t> DropLog::Add(
    const std::string& tip, const std::vector<SignedNote>& notes) const {
  std::map<std::string, std::string> files;
  for (const SignedNote& note : notes) {
    if (tip.empty() || !branch_.Has(tip + ":" + note.path()))
      files[note.path()] = note.file;
  }
  if (files.empty()) return 0;
  ASSIGN_OR_RETURN(
      const std::string commit,
      branch_.Commit({tip}, files, "Add " + Plural(files.size(), "note")));
  RETURN_IF_ERROR(branch_.Push(commit));
  return files.size();
}

}  // namespace agentvault
