#ifndef SERVICES_PLANNER_AGENT_DIFF_PARTS_H_
#define SERVICES_PLANNER_AGENT_DIFF_PARTS_H_

#include <cstdint>
#include <string>

#include "lib/git/diff.h"

namespace agentvault::planner {

// As much of a diff as a model can read at once, with each line's number in the
// new file. Positions count the lines of all hunks, from 0.
struct DiffPart {
  // It has at least one line, and ends between files where it can.
  static DiffPart Of(const Diff& diff, uint64_t start, size_t max_bytes);

  std::string text;
  std::string first_path;
  // "PATH:LINE" of an added line that is too long even for a part of its own.
  std::string cut_line;
  uint64_t end = 0;
  bool is_last = true;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_DIFF_PARTS_H_
