#include "services/ledger/store/store.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/files.h"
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

size_t OpenDescriptors() { return Must(ListDirectory("/proc/self/fd")).size(); }

TEST(Store, KeepsOnlySomeOfItsFilesOpen) {
  constexpr int kFiles = 640;
  const Scratch scratch;
  const std::unique_ptr<Store> store = Must(Store::Open(scratch.path(), true));
  const size_t descriptors = OpenDescriptors();
  for (int number = 0; number < kFiles; ++number) {
    const ledger::Key key = Numbered(number);
    ASSERT_THAT(store->Write({{key, key.name}}, ledger::Durability::kBuffered),
                IsOk());
    // Leaves the key in a file of its own.
    ASSERT_THAT(store->Compact(key, key), IsOk());
  }
  ASSERT_GT(Must(ListDirectory(scratch.path())).size(), kFiles);

  for (int number = 0; number < kFiles; ++number) {
    EXPECT_EQ(Must(store->Get(Numbered(number))), Numbered(number).name);
  }
  EXPECT_THAT(store->Scrub(), IsOk());
  EXPECT_LE(OpenDescriptors(), descriptors + 512);
}

}  // namespace
}  // namespace agentvault::testing
