#include "lib/git/git.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/subprocess.h"
#include "services/gateway/repo/refs.h"
#include "services/gateway/repo/source_store.h"
#include "services/gateway/repo/trees.h"
#include "tests/support/file_size_limit.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::gateway {
namespace {

using ::testing::AllOf;
using testing::FailsWith;
using ::testing::HasSubstr;
using testing::IsOk;
using testing::Must;

// The repository "repo" has the commits `first_` and `second_` on main.
class LocalRepo : public ::testing::Test {
 protected:
  LocalRepo() {
    Sh("git init -qb main repo; cd repo; echo 1 > a; git add a; git commit -qm "
       "1; echo 2 > a; git commit -qam 2");
    first_ = Sh("git -C repo rev-parse HEAD~");
    second_ = Sh("git -C repo rev-parse HEAD");
    Must(clone_.Init());
  }

  std::string Sh(const std::string& script) const {
    Command command{
        .arguments = {"sh", "-ec", "umask 022; cd \"$0\"; " + script,
                      scratch_.path()},
        .environment = {"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a",
                        "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid"}};
    return std::string(
        absl::StripAsciiWhitespace(Must(agentvault::Run(std::move(command)))));
  }

  GitRemote At(const char* name) const { return {scratch_.path() / name}; }

  // The commit that a user's name comes to.
  absl::StatusOr<std::string> Named(const std::string& name) const {
    const absl::StatusOr<Revision> revision = Resolve(clone_, At("repo"), name);
    if (!revision.ok()) return revision.status();
    return FetchCommit(clone_, At("repo"), revision->ToString(), 0);
  }

  // As a service does it, with the umask that it has.
  absl::Status Publish(const char* name) {
    const absl::Cleanup restore = [old = umask(077)] { umask(old); };
    Must(FetchCommit(clone_, At(name), second_, 0));
    published_ = Must(MakeCommit(clone_, second_,
                                 Must(ApplyPatch(clone_, second_, kPatch)), "m",
                                 "2026-01-01T00:00:00Z"));
    return clone_.CreateBranch(At(name), "agent-vault/t", published_);
  }

  static constexpr const char* kPatch =
      "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-2\n+3\n";

  const testing::Scratch scratch_;
  const BareRepo clone_{scratch_.path() / "clone.git"};
  std::string first_;
  std::string second_;
  std::string published_;
};

TEST_F(LocalRepo, ABranchComesBeforeWhateverElseItsNameFits) {
  Sh("cd repo; git tag main HEAD~; git update-ref refs/main " + first_ +
     "; git tag v1 " + first_ + "; git branch tags/v1 " + second_ +
     "; git config transfer.hideRefs refs/heads");
  EXPECT_EQ(Must(Named("main")), second_);
  EXPECT_EQ(Must(Named("main~1")), first_);
  EXPECT_EQ(Must(Named("tags/v1")), second_);
  EXPECT_EQ(Must(Named("v1")), first_);
  EXPECT_EQ(Must(Named("refs/tags/main")), first_);
}

TEST_F(LocalRepo, ABranchCannotStandInForAWholeName) {
  Sh("cd repo; git tag v1 HEAD~; for name in refs/tags/v1 refs/heads/main "
     "HEAD " +
     first_ + "; do git update-ref refs/heads/$name " + second_ + "; done");
  for (const std::string& name : std::vector<std::string>{
           "refs/tags/v1", "refs/heads/main", "HEAD", first_}) {
    EXPECT_THAT(Named(name),
                FailsWith(absl::StrCat(name, " and refs/heads/", name, ";")));
  }
  EXPECT_EQ(Must(Named("refs/heads/" + first_)), second_);
}

TEST_F(LocalRepo, TwoRefsThatAreNoBranchAreBothNamed) {
  Sh("cd repo; git tag origin/x; git update-ref refs/remotes/origin/x HEAD~; "
     "git tag refs/heads/gone");
  EXPECT_THAT(Named("origin/x"),
              FailsWith("refs/tags/origin/x and refs/remotes/origin/x"));
  EXPECT_THAT(CheckRefExists(clone_, At("repo"), "refs/heads/gone"),
              FailsWith("has no branch"));
}

TEST_F(LocalRepo, APushMovesNoRefThatIsOnlyNamedLikeItsBranch) {
  Sh("git -C repo branch refs/heads/agent-vault/t");
  ASSERT_THAT(Publish("repo"), IsOk());
  EXPECT_EQ(Sh("git -C repo for-each-ref --format='%(objectname)' "
               "refs/heads/agent-vault refs/heads/refs"),
            published_ + "\n" + second_);
  EXPECT_FALSE(clone_.CreateBranch(At("repo"), "main", first_).ok());
}

TEST_F(LocalRepo, ReplaceRefsAndGraftsChangeNoHistory) {
  Sh("cd repo; git replace $(git rev-parse HEAD:a) $(git rev-parse HEAD~:a); "
     "git replace " +
     first_ + " $(git commit-tree -m x HEAD^{tree}); echo " + second_ +
     " > .git/info/grafts");
  EXPECT_EQ(Must(Named("main~1")), first_);
  EXPECT_THAT(Must(DiffOf(clone_, first_, second_)), HasSubstr("-1\n+2\n"));
  EXPECT_THAT(Publish("repo"), IsOk());
}

TEST_F(LocalRepo, PublishingLeavesItAsOpenAsItWas) {
  ASSERT_THAT(Publish("repo"), IsOk());
  EXPECT_EQ(Sh("find repo ! -perm -044"), "");
}

TEST_F(LocalRepo, AFullDiskIsNotTakenForABadPatch) {
  Must(Named("main"));
  const auto code = [this](const std::string& patch) {
    return ApplyPatch(clone_, second_, patch).status().code();
  };
  const auto adding = [](const std::string& path, size_t bytes) {
    return absl::StrCat("--- /dev/null\n+++ b/", path, "\n@@ -0,0 +1 @@\n+",
                        std::string(bytes, 'x'), "\n");
  };
  EXPECT_EQ(code(adding(".GIT/a", 1)), absl::StatusCode::kInvalidArgument);
  for (const rlim_t room : {0, 1000}) {
    absl::StatusCode found = absl::StatusCode::kOk;
    {
      const testing::FileSizeLimit full(room);
      found = code(adding("b", 2000));
    }
    EXPECT_EQ(found, absl::StatusCode::kResourceExhausted) << room;
  }
  EXPECT_EQ(code(adding("b", 2000)), absl::StatusCode::kOk);
}

TEST_F(LocalRepo, AChangeIsCarriedPastItsNeighboursButToNoOtherPlace) {
  // Each character is a line of the file.
  const auto commit = [this](const std::string& lines) {
    Sh("cd repo; echo " + lines +
       " | fold -w1 > 'f é'; git add .; git commit -q --allow-empty -m m");
    return Must(Named("main"));
  };
  const auto tree = [&](const std::string& lines) {
    return Must(clone_.Line({{"rev-parse", commit(lines) + "^{tree}"}}));
  };
  struct Case {
    const char* base;
    const char* changed;
    const char* onto;
    const char* carried;  // Null for a conflict.
  };
  for (const Case& row :
       std::vector<Case>{{"123a5", "12Xa5", "12345", "12X45"},
                         {"001a3b5", "001aXYb5", "12345", "12XY45"},
                         {"123a5", "12a5", "0012345", "001245"},
                         {"1a34b6", "1aX34b", "123456", "12X345"},
                         {"123a", "123aX", "123", "123X"},
                         {"a23", "Xa23", "123", "X123"},
                         {"cfadfb", "cfadTb", "cf1df2", "cf1dT2"},
                         {"cfdf", "cfdT", "cf", nullptr},
                         {"cfdg", "cfdgX", "cf", nullptr}}) {
    const std::string base = commit(row.base);
    EXPECT_EQ(
        Rebase(clone_, base, tree(row.changed), commit(row.onto)).value_or(""),
        row.carried == nullptr ? "" : tree(row.carried))
        << row.changed;
  }
}

// The owner is a number that no account has.
class AnothersRepo : public LocalRepo {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act for another user";
    Sh("git clone -q --bare repo bare.git; git -C bare.git config "
       "core.logAllRefUpdates true; git -C repo worktree add -q ../linked; "
       "chown -R 54321:54321 repo bare.git linked; chmod 755 .");
  }

  std::string NotTheOwners() const {
    return Sh(
        "find repo bare.git linked ! -uid 54321 -o ! -gid 54321 -o "
        "-type d ! -perm -755");
  }
};

TEST_F(AnothersRepo, StaysAllTheOwners) {
  for (const char* name : {"bare.git", "linked"})
    EXPECT_THAT(Publish(name), IsOk()) << name;
  EXPECT_THAT(Sh("cat repo/.git/logs/refs/heads/agent-vault/t "
                 "bare.git/logs/refs/heads/agent-vault/t | grep -c " +
                 published_),
              "2");
  EXPECT_EQ(NotTheOwners(), "");
}

TEST_F(AnothersRepo, MayLieInAFolderThatItsOwnerCannotEnter) {
  Sh("chmod 700 .");
  const absl::Status published = Publish("repo");
  // A container's root may lack the right to read that it would pass on.
  if (!published.ok() &&
      Sh("setpriv -d | grep -c 'bounding.*dac_read_search' || true") == "0") {
    EXPECT_THAT(published, FailsWith("who cannot reach it"));
    return;
  }
  EXPECT_THAT(published, IsOk());
  EXPECT_EQ(NotTheOwners(), "");
}

TEST_F(AnothersRepo, CannotHaveRootWriteElsewhere) {
  Sh("echo kept > roots; mkdir repo/.git/logs/refs/heads/agent-vault; ln -s "
     "\"$PWD/roots\" repo/.git/logs/refs/heads/agent-vault/t");
  EXPECT_THAT(Publish("repo"), FailsWith("Permission denied"));
  EXPECT_EQ(Sh("cat roots"), "kept");

  Sh("chown -R 0:0 bare.git; echo \"gitdir: $PWD/bare.git\" > linked/.git");
  EXPECT_THAT(Publish("linked"),
              AllOf(FailsWith("user 54321"), FailsWith("one owner")));
}

}  // namespace
}  // namespace agentvault::gateway
