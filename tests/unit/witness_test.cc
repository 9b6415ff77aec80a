#include "cli/witness/witness.h"

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "lib/crypto/crypto.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"
#include "lib/tlog/witness_request.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

class Witness : public ::testing::Test {
 protected:
  cli::Witness Start() const {
    return {"witness.invalid", own_key, memory.path(), [this] {
              return std::vector<VerifierKey>{
                  {"log.invalid", log_key.public_key()}};
            }};
  }

  // A log with one leaf for each letter.
  static std::string Request(uint64_t old_size, const std::string& letters,
                             const SigningKey& key,
                             const std::string& origin = "log.invalid") {
    const merkle::NodeReader nodes = [&letters](int level, uint64_t index) {
      merkle::Frontier block;
      for (const char leaf :
           letters.substr(index << level, size_t{1} << level)) {
        block.Append(merkle::LeafHash({&leaf, 1}));
      }
      return block.Root();
    };
    const Checkpoint checkpoint{
        origin, letters.size(),
        Must(merkle::Frontier::Load(letters.size(), nodes)).Root()};
    return WitnessRequest{
        old_size,
        merkle::ConsistencyProof(old_size, letters.size(), nodes)
            .value_or(merkle::Hashes()),
        Must(CheckpointNote::Parse(
            Note::Sign(checkpoint.ToString(), origin, key)))}
        .ToString();
  }

  // Each is answered by a witness that has just started.
  int Offer(uint64_t old_size, const std::string& letters) const {
    return Start().AddCheckpoint(Request(old_size, letters, log_key)).status;
  }

  const Scratch memory;
  const SigningKey own_key = SigningKey::Generate();
  const SigningKey log_key = SigningKey::Generate();
};

TEST_F(Witness, CosignsOnlyWhatGrewFromTheLast) {
  EXPECT_EQ(Offer(0, "abc"), 200);
  EXPECT_EQ(Offer(3, "abc"), 200);
  EXPECT_EQ(Offer(3, "abcde"), 200);
  EXPECT_EQ(Offer(5, "abc"), 400);
  EXPECT_EQ(Offer(3, "abcX"), 409);
  EXPECT_EQ(Offer(5, "abcXe"), 409);
  EXPECT_EQ(Offer(5, "abcXef"), 422);

  const CheckpointNote last = Must(CheckpointNote::Parse(
      Start().GetCheckpoint(WitnessLogId("log.invalid")).body));
  EXPECT_EQ(last.checkpoint.size, 5);
  EXPECT_TRUE(last.note.CosignedAt(
      {"witness.invalid", own_key.public_key(), VerifierKey::Type::kWitness}));
}

TEST_F(Witness, TellsALogWhichSizeItIsAt) {
  Offer(0, "abc");
  const cli::Witness::Reply reply =
      Start().AddCheckpoint(Request(0, "abcd", log_key));
  EXPECT_EQ(std::tie(reply.status, reply.body, reply.content_type),
            std::make_tuple(409, "3\n", "text/x.tlog.size"));
}

TEST_F(Witness, KnowsOnlyItsOwnLogs) {
  EXPECT_EQ(
      Start().AddCheckpoint(Request(0, "a", log_key, "other.invalid")).status,
      404);
  EXPECT_EQ(
      Start().AddCheckpoint(Request(0, "a", SigningKey::Generate())).status,
      403);
  EXPECT_EQ(Start().AddCheckpoint("old 0\n").status, 400);
  EXPECT_EQ(Start().GetCheckpoint("../key.pem").status, 404);
}

TEST_F(Witness, OfRacingForksOneIsCosigned) {
  cli::Witness witness = Start();
  std::atomic<int> cosigned = 0;
  std::vector<std::jthread> logs;
  for (const char* letters : {"a", "b", "c", "d", "e", "f"}) {
    logs.emplace_back([&, letters] {
      if (witness.AddCheckpoint(Request(0, letters, log_key)).status == 200) {
        ++cosigned;
      }
    });
  }
  logs.clear();
  EXPECT_EQ(cosigned, 1);
}

}  // namespace
}  // namespace agentvault::testing
