#include "services/ledger/store/store.h"

#include <filesystem>
#include <iterator>
#include <memory>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

using ledger::Store;

ledger::Key Numbered(int number) {
  return {ledger::Table::kLog,
          absl::StrCat(absl::Dec(number, absl::kZeroPad4))};
}

auto CountEntries(const std::filesystem::path& directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

TEST(Store, KeepsOnlySomeOfItsFilesOpen) {
  constexpr int kFiles = 640;
  const Scratch scratch;
  const std::unique_ptr<Store> store = Must(Store::Open(scratch.path(), true));
  const auto descriptors = CountEntries("/proc/self/fd");
  for (int number = 0; number < kFiles; ++number) {
    const ledger::Key key = Numbered(number);
    ASSERT_THAT(store->Write({{key, key.name}}, ledger::Durability::kBuffered),
                IsOk());
    // Leaves the key in a file of its own.
    ASSERT_THAT(store->Compact(key, key), IsOk());
  }
  ASSERT_GT(CountEntries(scratch.path()), kFiles);

  for (int number = 0; number < kFiles; ++number) {
    EXPECT_EQ(Must(store->Get(Numbered(number))), Numbered(number).name);
  }
  EXPECT_THAT(store->Scrub(), IsOk());
  EXPECT_LE(CountEntries("/proc/self/fd") - descriptors, 512);
}

}  // namespace
}  // namespace agentvault::testing
