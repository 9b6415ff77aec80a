// Grows random trails, keeping each commit that Trail accepts. The invariants
// are computed from the commits themselves, not from Trail's own bookkeeping.

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/random.h"
#include "tests/unit/trail_script.h"

namespace agentvault::testing {
namespace {

using v1::Commit;
using Records = std::span<const Record>;

constexpr int kTrails = 200;

// Everything that a caller can observe.
std::string Describe(const Trail& trail) {
  if (trail.empty()) return "empty";
  std::string text = absl::StrCat(
      trail.records().size(), " ", trail.state(), trail.cancelled(),
      trail.closed(), trail.has_erasure(), trail.CheckPlannersTurn().ok(),
      trail.CheckAuditorsTurn().ok(), " ", trail.first_live_step(), " ",
      trail.blocks_to_acknowledge(), " ", trail.ReceiptHash());
  std::vector<const Record*> records = {
      &trail.head(),     &trail.cause(),      trail.pending_move(),
      trail.audit(),     trail.proposal(),    trail.approval(),
      trail.rejection(), trail.publication(), trail.delivery(),
      trail.seal()};
  for (const StepRecords& step : trail.steps()) {
    records.insert(records.end(), {step.intent, step.cause, step.start,
                                   step.result, step.interruption});
    records.insert(records.end(), step.evidence.begin(), step.evidence.end());
  }
  for (const Record* record : records)
    absl::StrAppend(&text, " ", record == nullptr ? "-" : record->id);
  return text;
}

// Makes the commit cite other commits, or changes a field that a rule reads.
void Corrupt(Random& random, const Trail& trail, Commit& commit) {
  if (random.OneIn(2) && !trail.empty()) {
    if (commit.parents().empty() || random.OneIn(4)) commit.add_parents();
    commit.set_parents(random.Between(0, commit.parents_size() - 1),
                       random.Pick(trail.records()).id);
  } else if (commit.has_step_result()) {
    commit.mutable_step_result()->clear_evidence();
  } else if (commit.has_proposal()) {
    commit.mutable_proposal()->mutable_patch()->set_hash("other");
  } else if (commit.has_approval() && random.OneIn(2)) {
    commit.mutable_approval()->set_blocks_acknowledged(random.Below(3));
  } else if (commit.has_approval()) {
    commit.mutable_approval()->mutable_change()->set_tree("other");
  } else if (commit.has_publication()) {
    commit.mutable_publication()->mutable_change()->set_tree("other");
  } else if (commit.has_seal()) {
    commit.mutable_seal()->set_evidence(random.Below(3));
  } else {
    commit.clear_parents();
  }
}

Commit RandomCommit(Random& random, const Trail& trail) {
  // These are nearly always accepted, so most trails would end early or go
  // nowhere.
  static const std::map<std::string, int> kRarity = {
      {"failed", 25}, {"cancel", 25}, {"give_up", 10},
      {"restart", 8}, {"claim", 3},   {"erase", 4},
      {"exec", 3},    {"ask", 2},     {"reject", 2}};
  // Few trails would otherwise list a program before the step ends.
  if (!trail.empty() && trail.open_step() != nullptr && random.OneIn(10))
    return NextCommit(trail, "programs");
  while (true) {
    const std::string& name = random.Pick(TrailActions()).first;
    if (kRarity.contains(name) && !random.OneIn(kRarity.at(name))) continue;
    Commit commit = NextCommit(trail, name);
    if (random.OneIn(4)) Corrupt(random, trail, commit);
    return commit;
  }
}

struct History {
  std::vector<Record> records;
  // The trail after each record, while refused commits were offered in between.
  std::vector<std::string> descriptions;
};

// Grown once for each seed, and shared by the tests.
const History& HistoryFor(uint32_t seed) {
  static std::map<uint32_t, History> grown;
  History& history = grown[seed];
  if (!history.records.empty()) return history;
  Random random(seed);
  Trail trail;
  for (int attempt = 0; attempt < 700 || trail.empty(); ++attempt) {
    if (!AddCommit(trail, RandomCommit(random, trail)).ok()) continue;
    history.records.push_back(trail.records().back());
    history.descriptions.push_back(Describe(trail));
  }
  return history;
}

// Calls `check` with each accepted commit, those before it, and the trail that
// ends with it.
void ForEachCommit(
    const std::function<void(const Commit&, Records, const Trail&)>& check) {
  ForEachSeed(kTrails, [&](Random& random) {
    const Records records = HistoryFor(random.seed()).records;
    Trail trail;
    for (const Record& record : records) {
      Must(trail.Add(record));
      check(record.commit, records.first(record.position), trail);
      ASSERT_FALSE(::testing::Test::HasFailure())
          << "at the " << KindOf(record.commit) << " at position "
          << record.position;
    }
  });
}

// With `parent`, it counts only the commits whose last parent that is.
size_t Count(Records records, Commit::BodyCase kind,
             const std::string& parent = "") {
  return std::ranges::count_if(records, [&](const Record& record) {
    return record.commit.body_case() == kind &&
           (parent.empty() || *record.commit.parents().rbegin() == parent);
  });
}

// An empty record if there is none.
const Record& Latest(Records records, Commit::BodyCase kind) {
  static const Record kNone;
  for (const Record& record : records | std::views::reverse) {
    if (record.commit.body_case() == kind) return record;
  }
  return kNone;
}

std::string DigestOf(Records records) {
  std::string ids;
  for (const Record& record : records) ids += record.id + "\n";
  return HashId({ids});
}

// Otherwise the tests below could pass without having checked anything.
TEST(TrailProperties, TheTrailsReachEveryKindOfCommitAndEveryState) {
  std::set<int> kinds;
  std::set<int> states;
  std::set<int> kinds_after_a_seal;
  ForEachCommit([&](const Commit& commit, Records before, const Trail& trail) {
    kinds.insert(commit.body_case());
    states.insert(trail.state());
    if (Count(before, Commit::kSeal) > 0)
      kinds_after_a_seal.insert(commit.body_case());
  });
  const auto& bodies = *Commit::descriptor()->FindOneofByName("body");
  for (int i = 0; i < bodies.field_count(); ++i) {
    const int kind = bodies.field(i)->number();
    EXPECT_EQ(kinds.contains(kind), kind >= Commit::kSubmission)
        << bodies.field(i)->name();
  }
  EXPECT_EQ(states.size(), v1::TaskState_MAX);
  EXPECT_GT(kinds_after_a_seal.size(), 1);
}

TEST(TrailProperties, ARefusedCommitChangesNothing) {
  ForEachSeed(kTrails, [](Random& random) {
    const Records records = HistoryFor(random.seed()).records;
    Trail trail;
    for (const Record& record : records.first(random.Below(records.size())))
      Must(trail.Add(record));
    const std::string before = Describe(trail);
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Commit commit = RandomCommit(random, trail);
      const absl::Status checked = trail.Check(commit);
      if (checked.ok()) continue;
      ASSERT_EQ(AddCommit(trail, commit), checked);
      ASSERT_EQ(Describe(trail), before);
    }
  });
}

TEST(TrailProperties, ReplayingAnyPrefixGivesTheSameState) {
  ForEachSeed(kTrails, [](Random& random) {
    const History& history = HistoryFor(random.seed());
    Trail trail;
    for (const Record& record : history.records) {
      Trail moved = std::move(trail);
      Must(moved.Add(record));
      trail = std::move(moved);
      ASSERT_EQ(Describe(trail), history.descriptions[record.position]);
    }
  });
}

TEST(TrailProperties, OnlyASealMakesAStateFinalAndNothingChangesIt) {
  ForEachCommit([](const Commit& commit, Records before, const Trail& trail) {
    const Commit& seal = Latest(before, Commit::kSeal).commit;
    EXPECT_EQ(IsFinal(trail.state()), seal.has_seal() || commit.has_seal());
    EXPECT_TRUE(!seal.has_seal() || trail.state() == seal.seal().state());
  });
}

TEST(TrailProperties, OnlyLateResultsAndErasuresFollowASeal) {
  bool was_closed = false;
  ForEachCommit([&](const Commit& commit, Records before, const Trail& trail) {
    const bool is_late = commit.has_evidence() || commit.has_step_result() ||
                         commit.has_model_reply();
    if (Count(before, Commit::kSeal) > 0) {
      EXPECT_TRUE(commit.has_erasure() || (is_late && !was_closed));
    } else {
      EXPECT_FALSE(commit.has_erasure());
    }
    was_closed = trail.closed();
  });
}

TEST(TrailProperties, ASealCountsEveryCommitAndClaimsOnlyWhatHappened) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    if (!commit.has_seal()) return;
    EXPECT_EQ(commit.seal().commits(), before.size());
    EXPECT_EQ(commit.seal().evidence(), Count(before, Commit::kEvidence));
    EXPECT_EQ(commit.seal().digest(), DigestOf(before));
    const std::map<v1::TaskState, Commit::BodyCase> needs = {
        {v1::TASK_STATE_FAILED, Commit::kSubmission},
        {v1::TASK_STATE_CANCELLED, Commit::kCancellation},
        {v1::TASK_STATE_REJECTED, Commit::kRejection},
        {v1::TASK_STATE_DONE, before[0].commit.submission().has_command()
                                  ? Commit::kStepResult
                                  : Commit::kProposal}};
    EXPECT_GT(Count(before, needs.at(commit.seal().state())), 0);
    if (commit.seal().state() == v1::TASK_STATE_DONE &&
        Latest(before, Commit::kProposal).commit.proposal().has_change()) {
      const std::string outcome =
          NameOf(Latest(before, Commit::kPublicationResult)
                     .commit.publication_result()
                     .outcome());
      EXPECT_TRUE(outcome == "published" || outcome == "duplicate") << outcome;
    }
  });
}

TEST(TrailProperties, TheGatewaysCommitsFormOneChain) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    if (!IsChained(commit)) return;
    std::string head = before[0].id;
    for (const Record& record : before) {
      if (IsChained(record.commit)) head = record.id;
    }
    EXPECT_EQ(commit.parents(0), head);
  });
}

TEST(TrailProperties, AStepBeginsOnlyWhenAllOthersHaveEnded) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    if (!commit.has_step_intent() && !commit.has_seal()) return;
    for (const Record& record : before) {
      if (!record.commit.has_step_intent()) continue;
      EXPECT_GT(Count(before, Commit::kStepResult, record.id) +
                    Count(before, Commit::kInterruption, record.id),
                0);
    }
  });
}

TEST(TrailProperties, AnIntentStartsOnceAndItsResultListsAllItsBlocks) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    const bool is_start = commit.has_step_start();
    if (!is_start && !commit.has_evidence() && !commit.has_egress_request() &&
        !commit.has_step_result())
      return;
    const std::string& intent = commit.parents(0);
    EXPECT_EQ(Count(before, Commit::kStepStart, intent), is_start ? 0 : 1);
    EXPECT_EQ(Count(before, Commit::kStepResult, intent), 0);
    if (!commit.has_step_result()) return;
    EXPECT_EQ(commit.step_result().evidence_size(),
              Count(before, Commit::kEvidence, intent));
  });
}

TEST(TrailProperties, NothingNewIsRunOrSentAfterACancellation) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    const bool acts = commit.has_step_intent() || commit.has_step_start() ||
                      commit.has_egress_request() ||
                      commit.has_model_request() || commit.has_move() ||
                      commit.has_approval() || commit.has_publication();
    EXPECT_FALSE(acts && Count(before, Commit::kCancellation) > 0);
  });
}

TEST(TrailProperties,
     ATaskHasOneProposalWhichWasAuditedAndAddsNoPatchOfItsOwn) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    if (!commit.has_proposal()) return;
    const Record& finish = Latest(before, Commit::kMove);
    EXPECT_EQ(Count(before, Commit::kProposal), 0);
    EXPECT_TRUE(finish.commit.move().has_finish());
    EXPECT_EQ(Count(before.subspan(finish.position), Commit::kAudit), 1);
    EXPECT_NE(commit.proposal().patch().hash(), "other");
  });
}

TEST(TrailProperties, AnApprovalIsOfThatProposalAndOverlooksNothing) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    if (!commit.has_approval()) return;
    const Record& proposal = Latest(before, Commit::kProposal);
    const std::string& tree = proposal.commit.proposal().change().tree();
    EXPECT_EQ(commit.parents(1), proposal.id);
    EXPECT_TRUE(tree.empty() || commit.approval().change().tree() == tree);
    EXPECT_EQ(
        Count(before, Commit::kApproval) + Count(before, Commit::kRejection),
        0);
    EXPECT_EQ(commit.approval().blocks_acknowledged(),
              Count(before, Commit::kEvidence));
    EXPECT_TRUE(commit.approval().overrides_hold() ||
                Latest(before, Commit::kAudit).commit.audit().verdict() !=
                    v1::Audit::VERDICT_HOLD);
  });
}

TEST(TrailProperties,
     OnlyTheApprovedChangeIsPublishedAndOnlyAFailureIsRetried) {
  ForEachCommit([](const Commit& commit, Records before, const Trail&) {
    if (!commit.has_publication()) return;
    const Record& approval = Latest(before, Commit::kApproval);
    EXPECT_EQ(commit.parents(1), approval.id);
    EXPECT_EQ(commit.publication().change().tree(),
              approval.commit.approval().change().tree());
    EXPECT_EQ(Count(before, Commit::kRejection), 0);
    const size_t failures = std::ranges::count(
        before, v1::PublicationResult::OUTCOME_FAILED,
        [](const Record& record) {
          return record.commit.publication_result().outcome();
        });
    EXPECT_EQ(Count(before, Commit::kPublication), failures);
  });
}

TEST(TrailProperties, TheReceiptHashIsFixedByTheProposal) {
  std::string expected;
  ForEachCommit([&](const Commit& commit, Records before, const Trail& trail) {
    if (before.empty()) expected.clear();
    if (commit.has_proposal())
      expected = DigestOf({before.data(), before.size() + 1});
    EXPECT_EQ(trail.ReceiptHash(), expected);
  });
}

}  // namespace
}  // namespace agentvault::testing
