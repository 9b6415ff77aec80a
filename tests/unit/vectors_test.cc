#include "tests/support/vectors.h"

#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/alethech/records.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/crypto/crypto.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"
#include "lib/tlog/witness_request.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

class PublicVectors : public ::testing::Test {
 protected:
  void SetUp() override {
    if (Vectors().empty()) {
      GTEST_SKIP()
          << "the public test vectors are absent; set AGENT_VAULT_TEST_VECTORS";
    }
  }
};

std::string Bytes(const Json& base64) {
  return Must(DecodeBase64(base64.get<std::string>()));
}

merkle::Hashes ProofIn(const Json& test) {
  merkle::Hashes proof;
  for (const Json& hash : test["proof"]) proof.push_back(Bytes(hash));
  return proof;
}

TEST_F(PublicVectors, CanonicalDocuments) {
  const std::vector<Path> files = Must(ListDirectory(Vectors() / "jcs/input"));
  ASSERT_FALSE(files.empty());
  for (const Path& file : files) {
    EXPECT_EQ(Must(CanonicalJson(Must(ParseJson(ReadVector(file))))),
              ReadVector("jcs/output" / file.filename()));
  }
}

TEST_F(PublicVectors, CanonicalNumbers) {
  for (const std::string& line : ReadVectorLines("jcs/numbers-sample.csv")) {
    const std::pair<std::string, std::string> test = absl::StrSplit(line, ',');
    uint64_t bits = 0;
    ASSERT_TRUE(absl::SimpleHexAtoi(test.first, &bits));
    EXPECT_EQ(Must(CanonicalJson(std::bit_cast<double>(bits))), test.second);
  }
}

TEST_F(PublicVectors, TreeRoots) {
  const Json test = Must(ParseJson(ReadVector("merkle/tree8.json")));
  merkle::Frontier tree;
  EXPECT_EQ(absl::BytesToHexString(tree.Root()),
            test["rootsBySize"][0].get<std::string>());
  for (const Json& leaf : test["leafInputs"]) {
    tree.Append(
        merkle::LeafHash(absl::HexStringToBytes(leaf.get<std::string>())));
    EXPECT_EQ(absl::BytesToHexString(tree.Root()),
              test["rootsBySize"][tree.size()].get<std::string>());
  }
}

TEST_F(PublicVectors, InclusionProofs) {
  for (const std::string& line : ReadVectorLines("merkle/inclusion.jsonl")) {
    const Json test = Must(ParseJson(line));
    EXPECT_NE(merkle::VerifyInclusion(test["leafIdx"], test["treeSize"],
                                      Bytes(test["leafHash"]), ProofIn(test),
                                      Bytes(test["root"])),
              test["wantErr"].get<bool>())
        << line;
  }
}

TEST_F(PublicVectors, ConsistencyProofs) {
  for (const std::string& line : ReadVectorLines("merkle/consistency.jsonl")) {
    const Json test = Must(ParseJson(line));
    // One case passes off short text as a root, which we refuse.
    const bool valid = !test["wantErr"].get<bool>() &&
                       Bytes(test["root1"]).size() == kHashSize;
    EXPECT_EQ(merkle::VerifyConsistency(test["size1"], test["size2"],
                                        Bytes(test["root1"]),
                                        Bytes(test["root2"]), ProofIn(test)),
              valid)
        << line;
  }
}

TEST_F(PublicVectors, SignedNotes) {
  EXPECT_TRUE(Must(Note::Parse(ReadVector("note/example.note")))
                  .IsSignedBy(Must(
                      VerifierKey::Parse(ReadVector("note/example.vkey")))));
  EXPECT_THAT(
      Must(Note::Parse(ReadVector("note/blank-line-in-text.note"))).text(),
      ::testing::HasSubstr("\n\n"));
  EXPECT_EQ(Must(CheckpointNote::Parse(ReadVector("note/checkpoint.note")))
                .checkpoint.size,
            20852163);
  EXPECT_THAT(
      CheckpointNote::Parse(ReadVector("note/checkpoint-cosigned.note")),
      IsOk());

  const std::string body = ReadVector("note/witness-request.txt");
  const WitnessRequest request = Must(WitnessRequest::Parse(body));
  EXPECT_EQ(request.old_size, 20852014);
  EXPECT_EQ(request.ToString(), body);
}

TEST_F(PublicVectors, Alethech) {
  const auto input = [](const Path& name) {
    return Must(ParseJson(ReadVector("alethech" / name)))["input"];
  };
  const Json identity = input("identity/01_agent_id.json");
  EXPECT_EQ(
      "did:alethech:" + cli::alethech::Fingerprint(identity["public_key"]),
      identity["expected_agent_id"].get<std::string>());

  Json valid = input("valid/01_basic_commit.json");
  EXPECT_TRUE(cli::alethech::IsSigned(valid["commit"], "MemoryCommit",
                                      valid["identity"]["public_key"]));
  valid["commit"]["content"]["value"] = 43;
  EXPECT_FALSE(cli::alethech::IsSigned(valid["commit"], "MemoryCommit",
                                       valid["identity"]["public_key"]));

  for (const Path& file : Must(ListDirectory(Vectors() / "alethech/numeric"))) {
    EXPECT_EQ(Must(CanonicalJson(input(file)["value"])),
              input(file)["expected_canonical"].get<std::string>());
  }
  const Json texts = input("unicode/01_normalization_distinctness.json");
  EXPECT_NE(Must(CanonicalJson(texts["string_a"])),
            Must(CanonicalJson(texts["string_b"])));
}

}  // namespace
}  // namespace agentvault::testing
