#include "services/planner/agent/diff_parts.h"

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace agentvault::planner {
namespace {

std::string Render(const DiffLine& line, size_t max_bytes) {
  return absl::StrCat(line.new_number == 0 ? "" : absl::StrCat(line.new_number),
                      "\t", std::string(1, line.mark),
                      line.text.substr(0, max_bytes),
                      line.text.size() > max_bytes ? " [cut]\n" : "\n");
}

}  // namespace

DiffPart DiffPart::Of(const Diff& diff, uint64_t start, size_t max_bytes) {
  DiffPart part;
  for (const DiffFile& file : diff.files()) {
    const size_t size_before = part.text.size();
    const uint64_t file_start = part.end;
    for (const DiffLine& line : file.lines) {
      if (part.end < start) {
        ++part.end;
        continue;
      }
      std::string more = Render(line, max_bytes);
      if (part.text.size() == size_before)
        more.insert(0, "File " + OneLine(file.path) + "\n");
      if (part.text.empty()) part.first_path = file.path;
      if (!part.text.empty() && part.text.size() + more.size() > max_bytes) {
        if (size_before > max_bytes / 2) {
          part.text.resize(size_before);
          part.end = file_start;
        }
        part.is_last = false;
        return part;
      }
      if (line.mark == '+' && line.text.size() > max_bytes)
        part.cut_line = absl::StrCat(file.path, ":", line.new_number);
      part.text += more;
      ++part.end;
    }
  }
  return part;
}

}  // namespace agentvault::planner
