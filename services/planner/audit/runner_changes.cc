// The half of test_changes.h that is about how tests are run.

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "services/planner/audit/test_changes.h"
#include "services/planner/audit/test_patterns.h"

namespace agentvault::planner {
namespace {

// Beyond this many, a line that registers a new test is reported like another.
constexpr size_t kMostNewTests = 200;

class RunnerReader {
 public:
  using enum TestChange::Kind;

  RunnerReader(const std::vector<EditedFile>& files,
               const CheckedPatch& checked, TestChanges& changes)
      : checked_(checked), changes_(changes) {
    for (const EditedFile& file : files) {
      if (file.is_new && file.is_test && new_tests_.size() < kMostNewTests &&
          patterns_.files.sources.FindsPath(file.path)) {
        new_tests_.push_back(StemOf(file.path));
      }
    }
    for (const v1::Check& check : checked.results.checks()) {
      rests_on_exit_code_ |= checked.RunsTests(check) &&
                             check.patched() == v1::CHECK_STATUS_PASSED &&
                             check.patched_tests().passed() == 0;
    }
  }

  void Read(const EditedFile& file) {
    file_ = &file;
    const TestPatterns::Files& files = patterns_.files;
    const bool appears = file.is_new || file.old_path != file.path;
    if (appears && files.shadows.FindsPath(file.path))
      Add(kRunner, "can take the place of a test runner");
    if (files.settings.FindsPath(file.path) ||
        files.settings.FindsPath(file.old_path)) {
      Add(kRunner, "has settings of the checks");
    }
    for (const v1::Check& check : checked_.results.checks()) {
      const std::optional<TestChange::Kind> kind = PartIn(check, appears);
      if (kind) {
        Add(*kind,
            "is named in the command of the check '" + check.name() + "'");
      }
    }
    if (file.is_doc) return;
    for (const Edit& edit : file.edits) {
      for (const TestPatterns::Mixed& rule : patterns_.mixed) {
        if (rule.file.FindsPath(file.path)) ReadSettings(rule, edit);
      }
      // A runner's script may be in any language, and have any name.
      if (rests_on_exit_code_ || files.sources.FindsPath(file.path))
        ReadCode(edit);
      if (rests_on_exit_code_ && !RegistersTest(edit) && !file.is_new &&
          (files.builds.FindsPath(file.path) ||
           files.scripts.FindsPath(file.path) ||
           (file.is_executable && !files.sources.FindsPath(file.path)))) {
        Add(kPossible,
            "may decide the exit code of a check that names no test");
      }
    }
  }

 private:
  // A source file that is only compiled or linted is the fix, and an existing
  // test file has its own rules. Data that is only read may be either the fix
  // or what the tests expect.
  std::optional<TestChange::Kind> PartIn(const v1::Check& check,
                                         bool appears) const {
    static const LazyRE2 kRuns = {
        R"(|[;&|]+|(?:.*/)?(?:(?:ba|da)?sh|python[\d.]*|node|perl|ruby|lua|run|source|\.|-[cf]|--config))"};
    const bool is_source = patterns_.files.sources.FindsPath(file_->path);
    const std::string path = "/" + file_->path;
    std::string previous;
    std::optional<TestChange::Kind> kind;
    for (const absl::string_view word :
         absl::StrSplit(check.command(), absl::ByAnyChar(" \t\n\"'=()<>"),
                        absl::SkipEmpty())) {
      const std::string name = absl::StrCat(
          "/", absl::StripSuffix(absl::StripPrefix(word, "./"), ";"));
      if (previous == "-m" && appears && !file_->is_test &&
          (path.starts_with(name + ".") || path.starts_with(name + "/__"))) {
        return kRunner;
      }
      if (path.ends_with(name) && (appears || !file_->is_test)) {
        if (RE2::FullMatch(previous, *kRuns)) return kRunner;
        if (!is_source && checked_.RunsTests(check)) kind = kPossible;
      }
      previous = word.back() == ';' ? ";" : std::string(word);
    }
    return kind;
  }

  bool RegistersTest(const Edit& edit) const {
    const std::string added = absl::StrJoin(edit.added, "\n");
    return OnlyGrows(absl::StrJoin(edit.removed, "\n"), added) &&
           std::ranges::any_of(new_tests_, [&added](const std::string& name) {
             return absl::StrContains(added, name);
           });
  }

  void ReadSettings(const TestPatterns::Mixed& rule, const Edit& edit) {
    const bool registers =
        patterns_.files.builds.FindsPath(file_->path) && RegistersTest(edit);
    for (const auto* side : {&edit.added, &edit.removed}) {
      const bool is_added = side == &edit.added;
      std::set<std::string> other_side;
      for (const std::string& line : is_added ? edit.removed : edit.added)
        other_side.insert(Squeeze(line));
      std::string owner = edit.owner;
      for (const std::string& line : *side) {
        if (!absl::ascii_isspace(line[0])) owner = line;
        if (other_side.contains(Squeeze(line)) || rule.except.Finds(line))
          continue;
        const bool is_setting = (!is_added && rule.removed.Finds(line)) ||
                                rule.changed.Finds(line) ||
                                rule.changed.Finds(owner);
        if ((is_added && rule.added.Finds(line)) || (is_setting && !registers))
          Add(kRunner, "changes how the checks are run", line);
      }
    }
  }

  void ReadCode(const Edit& edit) {
    const TestPatterns::Code& code = patterns_.code;
    std::set<std::string> before;
    for (const std::string& line : edit.removed) before.insert(Squeeze(line));
    // A new test program decides only its own exit code.
    const bool is_new_test = file_->is_new && file_->is_test;
    for (const std::string& line : edit.added) {
      if (before.contains(Squeeze(line))) continue;
      if (code.exits.Finds(line)) {
        Add(kRunner, "can end a test run with success", line);
      } else if (code.tampers.Finds(line)) {
        Add(kRunner, "reaches into a test runner, or imitates one", line);
      } else if (!edit.is_in_tests && code.detects_tests.Finds(line)) {
        Add(kRunner, "can tell that it is under test", line);
      } else if (code.may_exit.Finds(line) &&
                 (rests_on_exit_code_ || !is_new_test)) {
        Add(rests_on_exit_code_ ? kRunner : kPossible,
            "may change how a test run ends", line);
      }
    }
  }

  void Add(TestChange::Kind kind, const std::string& what,
           const std::string& line = "") {
    changes_.Add(kind, *file_, what, line);
  }

  const TestPatterns& patterns_ = TestPatterns::Shipped();
  const CheckedPatch& checked_;
  TestChanges& changes_;
  // The stems of the test files that the patch adds.
  std::vector<std::string> new_tests_;
  // A check of tests has passed, and named none.
  bool rests_on_exit_code_ = false;
  const EditedFile* file_ = nullptr;
};

}  // namespace

void FindChangesToRunners(const std::vector<EditedFile>& files,
                          const CheckedPatch& checked, TestChanges& changes) {
  RunnerReader reader(files, checked, changes);
  for (const EditedFile& file : files) reader.Read(file);
}

}  // namespace agentvault::planner
