// What earlier tasks mean for a new one: decisions, notes and review attempts.

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "services/gateway/gate/declined.h"
#include "services/gateway/schedule/attempts.h"
#include "services/gateway/tasks/memory.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class EarlierTasks : public ::testing::Test {
 protected:
  v1::Submission SubmissionOf(const std::string& id) const {
    return Must(vault.gateway().Read(id)).trail().submission();
  }
  // Adds tasks that have the subject and the memory of `id`, and never ran.
  void AddLater(const std::string& id, int count) const {
    const v1::Submission first = SubmissionOf(id);
    for (int i = 0; i < count; ++i) {
      Draft draft(NewUuid());
      v1::Submission& submission = *draft.commit().mutable_submission();
      *submission.mutable_chore() = draft.AddBlob("{}");
      submission.set_submitter(first.submitter());
      submission.set_subject(first.subject());
      submission.set_memory_key(first.memory_key());
      Must(vault.gateway().Append(std::move(draft)));
    }
  }
  // The patch that this script makes of the repository.
  std::string PatchOf(const std::string& script) {
    return vault.InRepo(script + "; git diff; git checkout -q .") + "\n";
  }
  std::string LeaveNote() {
    vault.Write(
        "chores/notes.toml",
        "memory = true\nscripted = true\ntools = ['remember']\nmax_steps = 2\n"
        R"(steps = [{ title = 'a', tool = 'remember', arguments = '{"note": "a"}' }])");
    return vault.Run(vault.SubmitInRepo({{"task", "x"}, {"chore", "notes"}}))
        .task_id();
  }
  v1::Memory MemoryOf(const std::string& id) const {
    return Must(
        gateway::ReadMemory(vault.gateway(), SubmissionOf(id).memory_key()));
  }

  TestVault vault;
};

TEST_F(EarlierTasks, APatchThatWasDecidedOnIsProposedAgainOnlyByARerun) {
  for (const std::string decision : {"approve", "reject"}) {
    const std::string patch = NewFile(decision, "x");
    const std::string first = vault.Propose(patch).task_id();
    Must(decision == "approve" ? vault.Approve(first) : vault.Reject(first));
    vault.Run(first);
    const std::string repo = vault.InRepo("echo more >> later; save; pwd");
    const v1::Task second = vault.Propose(patch);
    EXPECT_EQ(second.state(), v1::TASK_STATE_DONE);
    // This text is stored, and later tasks read it.
    EXPECT_EQ(second.withheld(),
              "the same patch was rejected or approved in task " + first);
    EXPECT_EQ(gateway::Repeat::Parse(second.withheld())
                  .value_or(gateway::Repeat())
                  .task_id,
              first);

    vault.model.script = {Plan(), Shell("edit"), Finish()};
    const std::string rerun =
        Must(vault.TrySubmit({{"task", "tidy up"}, {"repo", repo}}, first));
    EXPECT_EQ(vault.Run(rerun).state(), v1::TASK_STATE_AWAITING_APPROVAL);
  }
}

TEST_F(EarlierTasks, ARejectionOutlastsAChangeToTheNextLineAndAnErasure) {
  vault.InRepo(R"(printf 'cats\nfalse\n1\ndogs\nfalse\n1\n' > f; save)");
  const std::string first =
      vault.Propose(PatchOf("sed -i 2s/false/true/ f")).task_id();
  Must(vault.Reject(first));
  vault.Run(first);
  vault.InRepo("sed -i s/1/2/ f; save");
  for (const bool erased : {false, true}) {
    v1::EraseRequest erase;
    erase.set_task_id(first);
    if (erased) Must(vault.ledger.Erase(erase));
    EXPECT_THAT(vault.Propose(PatchOf("sed -i 2s/false/true/ f")).withheld(),
                HasSubstr(first));
    EXPECT_EQ(vault.Propose(PatchOf("sed -i 5s/false/true/ f")).state(),
              v1::TASK_STATE_AWAITING_APPROVAL);
  }
}

TEST_F(EarlierTasks, ARejectionOutlasts400LaterTasks) {
  const std::string first = vault.Propose(NewFile("b", "x")).task_id();
  Must(vault.Reject(first));
  vault.Run(first);
  AddLater(first, 400);
  EXPECT_THAT(vault.Propose(NewFile("b", "x")).withheld(), HasSubstr(first));
}

TEST_F(EarlierTasks, NotesComeFromTheLast100Tasks) {
  vault.report = R"({"notes": ["a note"]})";
  const std::string first = LeaveNote();
  AddLater(first, 99);
  ASSERT_EQ(MemoryOf(first).notes_size(), 1);
  EXPECT_EQ(MemoryOf(first).notes(0).text(), "a note");
  AddLater(first, 1);
  EXPECT_EQ(MemoryOf(first).notes_size(), 0);
}

TEST_F(EarlierTasks, ATaskIsGiven200Notes) {
  vault.report = DumpJson({{"notes", std::vector<std::string>(201, "a note")}});
  const v1::Memory memory = MemoryOf(LeaveNote());
  EXPECT_EQ(memory.notes_size(), 200);
  EXPECT_THAT(memory.withheld(), ElementsAre(HasSubstr("newest 200")));
}

TEST_F(EarlierTasks, TheNotesOfAHeldTaskAreWithheld) {
  vault.report = R"({"notes": ["hidden\u200btext"]})";
  const std::string held = LeaveNote();
  EXPECT_EQ(MemoryOf(held).notes_size(), 0);
  EXPECT_THAT(MemoryOf(held).withheld(), ElementsAre(HasSubstr(held)));
}

TEST_F(EarlierTasks, AHeadCommitIsReviewedAtMostThreeTimes) {
  std::string subject;
  const auto next_after = [&](const HttpResponse& reply, absl::Time tonight) {
    subject = SubmissionOf(vault.Review({reply}).task_id()).subject();
    vault.time.elapsed += std::chrono::seconds(1);
    return Must(gateway::NextAttempt(vault.gateway(), subject,
                                     vault.forge.pull.head, tonight))
        .value_or(0);
  };
  const absl::Time dusk = absl::Now() - absl::Hours(1);
  EXPECT_EQ(next_after(HttpError(401, "no"), dusk), 2);
  EXPECT_EQ(next_after(HttpError(401, "no"), dusk), 3);
  EXPECT_EQ(next_after(HttpError(401, "no"), dusk), 0);
  vault.forge.pull.head = std::string(40, 'b');
  EXPECT_EQ(next_after(Finish(), dusk + absl::Hours(24)), 0);
  // One that stopped early is tried again on a later night.
  vault.forge.pull.head = std::string(40, 'c');
  EXPECT_EQ(next_after(Shell("true"), dusk), 0);
  EXPECT_EQ(
      Must(gateway::NextAttempt(vault.gateway(), subject, vault.forge.pull.head,
                                dusk + absl::Hours(24))),
      2);
}

}  // namespace
}  // namespace agentvault::testing
