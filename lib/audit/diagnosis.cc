#include "lib/audit/diagnosis.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/audit/entries.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/record/commit.h"
#include "lib/record/fault.h"

namespace agentvault {
namespace {

// `entry` is validly signed, and `signed_hash` is the leaf that belongs there.
absl::Status ExplainStranger(LogReader& log, const Anchor& anchor,
                             const v1::LogEntry& entry,
                             const std::string& signed_hash) {
  const std::string found_hash = LeafHashOf(entry.commit());
  bool belongs_later = false;
  PageReader pages(log, entry.position() + 1, anchor.checkpoint().size,
                   PageReader::Detail::kStoredHashes);
  while (true) {
    ASSIGN_OR_RETURN(const Page page, pages.Next());
    if (page.entries.empty()) break;
    for (const v1::LogEntry& later : page.entries) {
      if (LeafHashOf(later.commit()) == signed_hash) {
        return FaultIn(
            Locate(entry), v1::Fault::KIND_REORDERED,
            absl::StrCat("the commit that belongs here is at position ",
                         later.position()));
      }
      belongs_later |=
          !later.tree_hashes().empty() && later.tree_hashes(0) == found_hash;
    }
  }
  if (belongs_later) {
    return FaultIn(Locate(entry), v1::Fault::KIND_DELETED,
                   "the commit that belongs here is missing, and a later one "
                   "has taken its place");
  }
  return FaultIn(
      Locate(entry), v1::Fault::KIND_EDITED,
      "another commit has taken the place of the one that the log signed");
}

}  // namespace

absl::Status ExplainGap(LogReader& log, const Anchor& anchor,
                        uint64_t position) {
  const uint64_t size = anchor.checkpoint().size;
  v1::ListCommitsRequest request;
  request.set_start_position(position);
  request.set_end_position(size);
  request.set_page_size(1);
  ASSIGN_OR_RETURN(const auto later, log.ListCommits(request));
  if (later.entries().empty()) {
    return FaultAt(position, v1::Fault::KIND_LOST_TAIL,
                   absl::StrCat("the checkpoint counts ", size,
                                " commits, but the log ends here"));
  }
  return FaultAt(position, v1::Fault::KIND_DELETED,
                 "the checkpoint counts a commit here, but it is missing");
}

absl::Status CheckStoredHashes(LogReader& log, Anchor& anchor,
                               const v1::LogEntry& entry,
                               const merkle::Hashes& computed) {
  const auto& stored = entry.tree_hashes();
  if (stored.empty() || std::ranges::equal(stored, computed)) {
    return absl::OkStatus();
  }
  const uint64_t level =
      std::ranges::mismatch(computed, stored).in1 - computed.begin();
  if (level == 0) {
    RETURN_IF_ERROR(OpenEntry(entry).status());
    ASSIGN_OR_RETURN(const bool hash_is_right,
                     anchor.Holds(entry.position(), stored[0]));
    if (hash_is_right) return ExplainStranger(log, anchor, entry, stored[0]);
  }
  const uint64_t width = uint64_t{1} << level;
  return FaultAt(entry.position() + 1 - width, v1::Fault::KIND_EDITED_TREE_HASH,
                 absl::StrCat("the stored hash of the ",
                              Plural(width, "commit"), " from here (level ",
                              level, ") does not match the commits"));
}

}  // namespace agentvault
