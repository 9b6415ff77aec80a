#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/access/credentials.h"
#include "lib/access/roles.h"
#include "lib/crypto/crypto.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> RpcsOpenTo(v1::Role role) {
  v1::Caller caller;
  caller.add_roles(role);
  std::vector<std::string> open;
  const google::protobuf::ServiceDescriptor& ledger =
      *v1::Caller::descriptor()->file()->service(0);
  for (int i = 0; i < ledger.method_count(); ++i) {
    if (Authorize(caller, "Ledger." + ledger.method(i)->name()).ok()) {
      open.push_back(ledger.method(i)->name());
    }
  }
  return open;
}

TEST(Roles, AnAuditorOnlyReadsAndSeesNoBlobs) {
  EXPECT_THAT(
      RpcsOpenTo(v1::ROLE_AUDITOR),
      ElementsAre("ListCommits", "StreamCommits", "FindRange", "FindTask",
                  "ListTaskEntries", "GetTallies", "ListEvidence",
                  "GetCheckpoint", "GetInclusionProofs", "GetConsistencyProof",
                  "Verify", "Export", "GetLedgerStatus"));
  EXPECT_THAT(RpcsOpenTo(v1::ROLE_BLOB_READER),
              ElementsAre("GetBlob", "GetBlobs"));
  EXPECT_THAT(RpcsOpenTo(v1::ROLE_UNSPECIFIED), ElementsAre());
}

TEST(Roles, TheRootsPassManagesTokensAndReadsNoRecord) {
  EXPECT_THAT(RpcsOpenTo(v1::ROLE_ROOT),
              ::testing::UnorderedElementsAre("CreateToken", "RevokeToken",
                                              "ListTokens", "GetLedgerStatus"));
}

TEST(Roles, EachKindOfCommitHasExactlyOneWriter) {
  const google::protobuf::OneofDescriptor& kinds =
      *v1::Commit::descriptor()->FindOneofByName("body");
  for (int i = 0; i < kinds.field_count(); ++i) {
    int writers = 0;
    for (int role = v1::Role_MIN; role <= v1::Role_MAX; ++role) {
      if (MayWrite(static_cast<v1::Role>(role), kinds.field(i)->name())) {
        ++writers;
      }
    }
    EXPECT_EQ(writers, 1) << kinds.field(i)->name();
  }
}

TEST(Passes, AreForOneServiceOneKeyAndAShortTime) {
  TestLedger ledger;
  const auto present = [&ledger](const SigningKey& key, int64_t seconds_left,
                                 v1::Role to) {
    return ledger->Authenticate(
        Pass{.audience = "planner", .expiry = std::time(nullptr) + seconds_left}
            .Sign(key),
        to);
  };
  const SigningKey gateway = ledger.keys().at(v1::ROLE_GATEWAY);
  EXPECT_EQ(Must(present(gateway, 60, v1::ROLE_PLANNER)).name(), "gateway");
  EXPECT_THAT(present(gateway, 60, v1::ROLE_EXECUTOR),
              FailsWith("another service"));
  EXPECT_THAT(present(gateway, -1, v1::ROLE_PLANNER), FailsWith("expired"));
  EXPECT_THAT(present(SigningKey::Generate(), 60, v1::ROLE_PLANNER),
              FailsWith("never granted"));
  ledger.Rotate(v1::ROLE_GATEWAY);
  EXPECT_THAT(present(gateway, 60, v1::ROLE_PLANNER), FailsWith("retired"));
}

TEST(Tokens, AreStoredHashedAndStayRevoked) {
  TestLedger ledger;
  const std::string token = NewToken();
  v1::CreateTokenRequest request;
  request.set_name("ci");
  request.set_token_hash(HashId({token}));
  request.add_roles(v1::ROLE_GATEWAY);
  EXPECT_THAT(ledger->CreateToken(request, "local"),
              HasCode(absl::StatusCode::kInvalidArgument));
  request.set_roles(0, v1::ROLE_SUBMITTER);
  Must(ledger->CreateToken(request, "local"));
  EXPECT_EQ(Must(ledger->Authenticate(token, v1::ROLE_GATEWAY)).name(), "ci");
  EXPECT_FALSE(
      ledger->Authenticate(request.token_hash(), v1::ROLE_GATEWAY).ok());

  Must(ledger->RevokeToken("ci", "local"));
  Must(ledger.Reopen());
  EXPECT_THAT(ledger->Authenticate(token, v1::ROLE_GATEWAY),
              HasCode(absl::StatusCode::kUnauthenticated));
  EXPECT_THAT(ledger->RevokeToken("local", "local"),
              HasCode(absl::StatusCode::kFailedPrecondition));
}

}  // namespace
}  // namespace agentvault::testing
