#include "lib/access/ownership.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/time.h"
#include "services/gateway/report/own_tallies.h"
#include "services/ledger/caller_view.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

using ledger::CallerView;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr const char* kAnns = "aaaa1111-0000-4000-8000-000000000000";
constexpr const char* kBobs = "aaaa2222-0000-4000-8000-000000000000";
constexpr const char* kAnnsSecond = "aabb3333-0000-4000-8000-000000000000";
constexpr const char* kNobodys = "cccc4444-0000-4000-8000-000000000000";

v1::Caller CallerOf(const std::string& name,
                    const std::vector<v1::Role>& roles = {v1::ROLE_SUBMITTER}) {
  v1::Caller caller;
  caller.set_name(name);
  for (const v1::Role role : roles) caller.add_roles(role);
  return caller;
}

class Ownership : public ::testing::Test {
 protected:
  Ownership() {
    Submit(kAnns, "ann");
    bobs_blob_.set_task_id(kBobs);
    bobs_blob_.set_hash(Submit(kBobs, "bob"));
    Submit(kAnnsSecond, "ann");
    // A whole task with one block, which "local" submitted.
    ledger_.AddTask();
  }

  // Returns the hash of its one blob.
  std::string Submit(const std::string& task_id, const std::string& submitter) {
    Draft draft(task_id);
    v1::Submission& submission = *draft.commit().mutable_submission();
    submission.set_submitter(submitter);
    submission.set_request_key(HashId({task_id}));
    *submission.mutable_command() = draft.AddBlob("true");
    std::string hash = submission.command().hash();
    ledger_.Append(
        {std::move(draft).Sign(ledger_.keys().at(v1::ROLE_GATEWAY))});
    return hash;
  }

  CallerView As(const v1::Caller& caller) const { return {*ledger_, caller}; }

  absl::StatusOr<v1::TaskEntry> Find(const v1::Caller& caller,
                                     const std::string& prefix) const {
    v1::FindTaskRequest request;
    request.set_task_id(prefix);
    return As(caller).FindTask(request);
  }

  absl::StatusOr<v1::ListCommitsResponse> Topic(
      const v1::Caller& caller, const std::string& topic) const {
    v1::ListCommitsRequest request;
    request.set_topic(topic);
    return As(caller).ListCommits(request);
  }

  TestLedger ledger_;
  v1::GetBlobRequest bobs_blob_;
  const v1::Caller ann_ = CallerOf("ann");
};

TEST_F(Ownership, APrefixIsMatchedAmongOnesOwnTasksAlone) {
  EXPECT_EQ(Must(Find(ann_, "AAAA")).task_id(), kAnns);
  EXPECT_THAT(Find(ann_, "aa"), FailsWith("more than one"));
  EXPECT_THAT(Find(CallerOf("ann", {v1::ROLE_APPROVER}), "aaaa"),
              FailsWith("more than one"));
  for (const std::string prefix : {"aaaa", "aaaa2", kBobs, kNobodys}) {
    EXPECT_EQ(
        Find(CallerOf("cy"), prefix).status(),
        absl::NotFoundError(absl::StrCat("no task has the id '", prefix, "'")));
  }
}

TEST_F(Ownership, AnothersRequestKeyIsUnknown) {
  const auto find = [this](const std::string& task_id) {
    v1::FindTaskRequest request;
    request.set_request_key(HashId({task_id}));
    return As(ann_).FindTask(request).status();
  };
  EXPECT_THAT(find(kAnns), IsOk());
  EXPECT_THAT(find(kBobs), HasCode(absl::StatusCode::kNotFound));
  EXPECT_EQ(find(kBobs), find(kNobodys));
}

TEST_F(Ownership, PagesHoldOnlyOwnTasksAndEndWithTheLast) {
  v1::ListTaskEntriesRequest request;
  request.set_page_size(1);
  request.set_state(v1::TASK_STATE_QUEUED);
  std::vector<std::string> pages;
  do {
    const auto page = Must(As(ann_).ListTaskEntries(request));
    ASSERT_EQ(page.tasks_size(), 1);
    pages.push_back(page.tasks(0).task_id());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(pages, ElementsAre(kAnnsSecond, kAnns));

  request.set_state(v1::TASK_STATE_DONE);
  EXPECT_EQ(Must(As(ann_).ListTaskEntries(request)).ByteSizeLong(), 0);
  request.set_subject(SubmitterSubject("bob"));
  EXPECT_THAT(As(ann_).ListTaskEntries(request), FailsWith("only its own"));
}

TEST_F(Ownership, CommitsAreOnesOwnOrTheKeys) {
  EXPECT_EQ(Must(Topic(ann_, kAnns)).entries_size(), 1);
  EXPECT_THAT(Must(Topic(ann_, kBobs)).entries(), IsEmpty());
  EXPECT_GT(Must(Topic(ann_, "keys")).entries_size(), 0);
  for (const char* topic : {"", "tokens", "schedule/nightly", "drop", "aaaa"})
    EXPECT_THAT(Topic(ann_, topic), FailsWith("only its own")) << topic;
  EXPECT_THAT(As(ann_).ScopeOf(""), FailsWith("only its own"));
  EXPECT_THAT(As(ann_).ScopeOf(kBobs), HasCode(absl::StatusCode::kNotFound));
}

TEST_F(Ownership, BlocksAreOnesOwn) {
  ledger_.AddTask();
  v1::ListEvidenceRequest request;
  request.set_page_size(1);
  EXPECT_EQ(Must(As(ann_).ListEvidence(request)).ByteSizeLong(), 0);
  const v1::Caller owner = CallerOf("local");
  const auto first = Must(As(owner).ListEvidence(request));
  request.set_page_token(first.next_page_token());
  const auto second = Must(As(owner).ListEvidence(request));
  EXPECT_GT(first.entries(0).position(), second.entries(0).position());
  EXPECT_EQ(second.next_page_token(), "");
}

TEST_F(Ownership, AHashDoesNotOpenAnothersBlob) {
  v1::GetBlobsRequest many;
  *many.add_blobs() = bobs_blob_;
  EXPECT_EQ(Must(As(CallerOf("bob")).GetBlob(bobs_blob_)).content(), "true");
  EXPECT_THAT(As(ann_).GetBlob(bobs_blob_),
              HasCode(absl::StatusCode::kNotFound));
  EXPECT_FALSE(Must(As(ann_).GetBlobs(many)).results(0).has_blob());
}

TEST_F(Ownership, EachFurtherRoleAddsOnlyWhatItAllows) {
  const v1::Caller auditor =
      CallerOf("ann", {v1::ROLE_SUBMITTER, v1::ROLE_AUDITOR});
  EXPECT_EQ(Must(Topic(auditor, kBobs)).entries_size(), 1);
  EXPECT_THAT(As(auditor).GetBlob(bobs_blob_),
              HasCode(absl::StatusCode::kPermissionDenied));
  EXPECT_THAT(As(auditor).CheckMayReadContent(""), FailsWith("only its own"));
  EXPECT_THAT(As(auditor).CheckMayReadContent(kAnns), IsOk());
  EXPECT_THAT(FindTaskFor(*ledger_, auditor, "Gateway.Get", kBobs),
              HasCode(absl::StatusCode::kNotFound));
  for (const v1::Role role : {v1::ROLE_APPROVER, v1::ROLE_BLOB_READER}) {
    EXPECT_THAT(
        As(CallerOf("ann", {v1::ROLE_SUBMITTER, role})).GetBlob(bobs_blob_),
        IsOk());
  }
}

TEST_F(Ownership, ASubmittersTalliesAreTheLedgersForItsOwnTasks) {
  v1::GetTalliesRequest request;
  v1::TimeRange& range = *request.add_ranges();
  range.set_from(Timestamp(absl::Now() - absl::Hours(1)));
  range.set_until(Timestamp(absl::Now() + absl::Hours(1)));
  gateway::OwnTallies own(*ledger_);
  v1::Tally all = Must(ledger_->GetTallies(request)).tallies(0);
  all.mutable_tasks()->erase("queued");
  EXPECT_EQ(ToFullJson(Must(own.Get("local", request)).tallies(0)),
            ToFullJson(all));
  EXPECT_EQ(Must(own.CountCommits("local", range)), 15);

  const v1::Tally anns = Must(own.Get("ann", request)).tallies(0);
  EXPECT_EQ(ToCompactJson(anns)["tasks"], Json({{"queued", 2}}));
  EXPECT_THAT(anns.blocks(), IsEmpty());
}

}  // namespace
}  // namespace agentvault::testing
