#include "lib/record/commit.h"

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/crypto/crypto.h"
#include "lib/record/quick_decoder.h"
#include "lib/tlog/signed_note.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/task_writer.h"

namespace agentvault::testing {
namespace {

class Commit : public ::testing::Test {
 protected:
  absl::Status DecodeWith(absl::string_view from, absl::string_view to) const {
    v1::SignedCommit changed = original;
    changed.set_data(absl::StrReplaceAll(original.data(), {{from, to}}));
    return DecodeCommit(changed, 0).status();
  }

  const SigningKey key = SigningKey::Generate();
  const std::string task = "0f8fad5b-d9cb-469f-a165-70867728950e";
  const v1::SignedCommit original = [this] {
    v1::Commit commit;
    commit.set_task(task);
    commit.set_time("2027-01-02T03:14:01.000Z");
    commit.mutable_step_intent()->set_number(1);
    return SignCommit(commit, key);
  }();
};

TEST_F(Commit, HasTheDocumentedBytes) {
  EXPECT_EQ(original.data(),
            absl::StrCat(
                R"({"author":")", key.public_key().ToString(),
                R"(","body":{"number":1},"kind":"step_intent","task":")", task,
                R"(","time":"2027-01-02T03:14:01.000Z","version":1})"));
  const Record record = Must(DecodeCommit(original, 0));
  EXPECT_EQ(record.id, HashId({original.data()}));
  EXPECT_TRUE(HasValidSignature(original, record.commit));
}

TEST_F(Commit, HasOneSpelling) {
  EXPECT_THAT(DecodeWith(":1}", ": 1}"), FailsWith("not canonical"));
  EXPECT_THAT(DecodeWith(R"("task")", R"("parents":[],"task")"),
              FailsWith("not canonical"));
  EXPECT_THAT(DecodeWith("01.000Z", "01Z"), FailsWith("milliseconds"));
  EXPECT_THAT(DecodeWith("0f8fad5b", "0F8FAD5B"), FailsWith("not a UUID"));
  EXPECT_THAT(DecodeWith("number", "extra"), FailsWith("unknown name"));
  EXPECT_THAT(DecodeWith(R"("version":1)", R"("version":2)"),
              FailsWith("version is 2"));
}

TEST_F(Commit, TheQuickDecoderTakesRealCommitsAndNoOtherSpelling) {
  const RoleKeys keys = {{v1::ROLE_GATEWAY, key},
                         {v1::ROLE_PLANNER, key},
                         {v1::ROLE_EXECUTOR, key}};
  const TaskWriter whole = WholeTask(keys);
  for (const v1::AppendRequest& request : whole.appends()) {
    const std::string& data = request.commit().data();
    v1::Commit commit;
    EXPECT_TRUE(DecodeQuickly(data, commit)) << data;
    for (size_t at = 0; at < data.size(); ++at) {
      for (const char* text : {"", "0", "00", " ", "\\", "\"", ",", "}"}) {
        const std::string changed = std::string(data).replace(at, 1, text);
        commit.Clear();
        EXPECT_TRUE(!DecodeQuickly(changed, commit) ||
                    EncodeCommit(commit) == changed)
            << changed;
      }
    }
  }
}

TEST_F(Commit, TextThatNeedsEscapesStillDecodes) {
  Draft draft(task);
  (*draft.commit().mutable_step_result()->mutable_probes())["write /é\n"] = 2;
  const Record record =
      Must(DecodeCommit(std::move(draft).Sign(key).commit(), 0));
  EXPECT_EQ(record.commit.step_result().probes().at("write /é\n"), 2);
}

TEST_F(Commit, ABlobsHashDoesNotGiveAwayItsContent) {
  Draft draft(task);
  EXPECT_NE(draft.AddBlob("yes").hash(), draft.AddBlob("yes").hash());
}

TEST_F(Commit, ANoteWithAFalseSignatureByTheKeyIsRefused) {
  const VerifierKey verifier{"log.invalid", key.public_key()};
  const std::string note = Note::Sign("one\n", verifier.name, key);
  const std::string other = Note::Sign("two\n", verifier.name, key);
  EXPECT_TRUE(Must(Note::Parse(note)).IsSignedBy(verifier));
  EXPECT_FALSE(Must(Note::Parse(note + other.substr(5))).IsSignedBy(verifier));
  EXPECT_FALSE(
      Must(Note::Parse(note)).IsSignedBy({"other.invalid", key.public_key()}));
}

}  // namespace
}  // namespace agentvault::testing
