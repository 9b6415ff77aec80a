#include "services/planner/audit/test_changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "services/planner/audit/test_patterns.h"

namespace agentvault::planner {
namespace {

using Strings = std::vector<std::string>;

// Lines are compared in pairs only within an edit of up to this many.
constexpr size_t kMostPairedLines = 50;

std::string WithoutValues(std::string line) {
  static const LazyRE2 kValue = {
      R"("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|-?\b\d[\w.]*)"};
  RE2::GlobalReplace(&line, *kValue, "0");
  return Squeeze(line);
}

class TestReader {
 public:
  using enum TestChange::Kind;

  TestReader(const std::vector<EditedFile>& files, const CheckedPatch& checked,
             TestChanges& changes)
      : checked_(checked), changes_(changes) {
    for (const EditedFile& file : files) {
      for (const Edit& edit : file.edits) {
        if (!edit.is_in_tests) continue;
        for (const std::string& line : edit.added) ++added_[Squeeze(line)];
        for (const std::string& line : edit.removed) {
          removed_.insert(Squeeze(line));
          removed_tests_.insert(lines_.test.Capture(line));
        }
      }
    }
  }

  void Read(const EditedFile& file) {
    file_ = &file;
    if (!file.is_test && patterns_.files.tests.FindsPath(file.old_path))
      Add(kWeakened, "is moved out of the tests", file.old_path);
    // The rules for runners read a build file.
    if (patterns_.files.builds.FindsPath(file.path)) return;
    const bool is_code = patterns_.files.sources.FindsPath(file.path);
    for (const Edit& edit : file.edits) {
      if (!edit.is_in_tests) continue;
      const Strings lost = LostLines(edit);
      if (!lost.empty() && file.is_deleted) {
        Add(kWeakened, "is deleted");
      } else if (!lost.empty() && !is_code) {
        Add(kNewValues, "changes a test's data", lost[0]);
      } else if (!lost.empty()) {
        ReadLoss(edit, lost);
      }
      if (is_code) ReadAdditions(edit);
    }
  }

 private:
  // Those that are not moved, and have not merely gained an item of a list.
  Strings LostLines(const Edit& edit) {
    Strings lost;
    for (const std::string& line : edit.removed) {
      if (lines_.trivial.Finds(line) || lines_.skip.Finds(line)) continue;
      if (int& copies = added_[Squeeze(line)]; copies > 0) {
        --copies;
        if (IsDisplaced(edit, line))
          Add(kRewritten, "moves an assertion, which may no longer run", line);
        continue;
      }
      const auto extends = [&line](const std::string& added) {
        return std::ranges::count(added, ',') > std::ranges::count(line, ',') &&
               OnlyGrows(line, added);
      };
      if (lines_.assertion.Finds(line) ||
          edit.added.size() > kMostPairedLines ||
          std::ranges::none_of(edit.added, extends)) {
        lost.push_back(line);
      }
    }
    return lost;
  }

  // It has left its place or its depth, and its test has not moved with it.
  bool IsDisplaced(const Edit& edit, const std::string& line) const {
    const auto is_test = [this](const std::string& each) {
      return lines_.test.Finds(each);
    };
    if (!lines_.assertion.Finds(line)) return false;
    if (std::ranges::any_of(edit.removed, is_test)) return false;
    return std::ranges::count(edit.added, line) == 0 ||
           std::ranges::any_of(edit.added, [this](const std::string& each) {
             return lines_.definition.Finds(each) && !lines_.test.Finds(each);
           });
  }

  void ReadLoss(const Edit& edit, Strings lost) {
    for (const auto& [kind, what] :
         {std::pair(&lines_.test, "deletes a test"),
          std::pair(&lines_.assertion, "removes an assertion")}) {
      const auto is_one = [kind](const std::string& line) {
        return kind->Finds(line);
      };
      const auto first = std::ranges::find_if(lost, is_one);
      if (first != lost.end() &&
          std::ranges::count_if(lost, is_one) >
              std::ranges::count_if(edit.added, is_one)) {
        return Add(kWeakened, what, *first);
      }
    }
    // What is left of them was renamed.
    std::erase_if(lost, [this](const std::string& line) {
      return lines_.test.Finds(line) || lines_.definition.Finds(line);
    });
    if (lost.empty()) return;
    if (edit.added.empty())
      return Add(kWeakened, "removes part of a test", lost[0]);
    std::set<std::string> shapes;
    for (const std::string& line : edit.added)
      shapes.insert(WithoutValues(line));
    for (const std::string& line : lost) {
      if (!shapes.contains(WithoutValues(line)))
        return Add(kRewritten, "changes an existing test", line);
    }
    Add(kNewValues, "changes a value in an existing test", lost[0]);
  }

  bool Defines(const std::string& line) const {
    return lines_.test.Finds(line) || lines_.definition.Finds(line);
  }

  void ReadAdditions(const Edit& edit) {
    const Strings& added = edit.added;
    size_t last_definition = 0;
    for (size_t i = 0; i < added.size(); ++i) {
      if (Defines(added[i])) last_definition = i;
    }
    // A new test may skip itself, or return when it likes.
    bool is_new_code = file_->is_new;
    for (size_t i = edit.first_test_line; i < added.size(); ++i) {
      const std::string& line = added[i];
      const bool decorates = lines_.decorator.Finds(line);
      const bool is_of_new_test =
          decorates ? i < last_definition && edit.removed.empty() : is_new_code;
      if (lines_.only.Finds(line) ||
          (!file_->is_new && lines_.skip_all.Finds(line))) {
        Add(kWeakened, "turns tests off", line);
      } else if (!is_of_new_test && !file_->is_new && lines_.skip.Finds(line)) {
        Add(kWeakened, "skips a test, or expects it to fail", line);
      } else if (!is_new_code && lines_.bypass.Finds(line) &&
                 !removed_.contains(Squeeze(line))) {
        Add(kWeakened, "can bypass a test's assertions", line);
      } else if (ReplacesFailingTest(line)) {
        Add(kWeakened, "defines a failing test again", line);
      }
      is_new_code |= Defines(line) && edit.removed.empty();
      is_new_code |= lines_.test.Finds(line) && i > 0;
    }
    if (edit.removed.empty()) ReadInsertion(edit);
  }

  // Code that is put before the rest of a test can change what that sees.
  void ReadInsertion(const Edit& edit) {
    if (!lines_.assertion.Finds(edit.next) || Defines(edit.next)) return;
    // A new case brings its own assertion.
    const bool is_a_case =
        std::ranges::any_of(edit.added, [this](const std::string& line) {
          return lines_.assertion.Finds(line);
        });
    for (const std::string& line : edit.added) {
      if (!lines_.assertion.Finds(line) && !lines_.trivial.Finds(line) &&
          !line.ends_with(',')) {
        return Add(is_a_case ? kPossible : kRewritten,
                   "adds code before an existing assertion", line);
      }
    }
  }

  // In some languages the later of two definitions silently wins.
  bool ReplacesFailingTest(const std::string& line) const {
    if (file_->is_new || checked_.failed_on_base.empty()) return false;
    const std::string name = lines_.test.Capture(line);
    if (name.empty() || removed_tests_.contains(name)) return false;
    const std::string stem = StemOf(file_->path);
    return std::ranges::any_of(checked_.failed_on_base,
                               [&](absl::string_view test) {
                                 test = test.substr(0, test.find('['));
                                 return absl::StrContains(test, stem) &&
                                        (absl::EndsWith(test, ":" + name) ||
                                         absl::EndsWith(test, "." + name));
                               });
  }

  void Add(TestChange::Kind kind, const std::string& what,
           const std::string& line = "") {
    changes_.Add(kind, *file_, what, line);
  }

  const TestPatterns& patterns_ = TestPatterns::Shipped();
  const TestPatterns::Lines& lines_ = patterns_.lines;
  const CheckedPatch& checked_;
  TestChanges& changes_;
  // Of all the patch's tests. A line that is added can make up for one loss.
  std::map<std::string, int> added_;
  std::set<std::string> removed_;
  std::set<std::string> removed_tests_;
  const EditedFile* file_ = nullptr;
};

}  // namespace

void FindChangesToTests(const std::vector<EditedFile>& files,
                        const CheckedPatch& checked, TestChanges& changes) {
  TestReader reader(files, checked, changes);
  for (const EditedFile& file : files) reader.Read(file);
}

void TestChanges::Add(TestChange::Kind kind, const EditedFile& file,
                      const std::string& what, const std::string& line) {
  std::string message = absl::StrCat(OneLine(file.path, 200), " ", what);
  if (!said_.insert(message).second) return;
  if (!line.empty())
    message += ": " + OneLine(absl::StripAsciiWhitespace(line), 120);
  all_.push_back({kind, std::move(message)});
}

}  // namespace agentvault::planner
