
#include "gtest/gtest.h"
#include "services/executor/repository.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

TEST(HeldPatches, GoWhenTheirTaskIsErased) {
  const TestLedger ledger;
  const Scratch home;
  v1::EraseRequest request;
  request.set_task_id(ledger.AddTask());
  const auto hold = [&home](const std::string& task_id) {
    return home.Write(executor::HeldPatchFile("", task_id), "a patch");
  };
  const Path erased = hold(request.task_id());
  const Path kept = hold(ledger.AddTask());
  const Path of_another_log = hold(NewUuid());
  Must(ledger->Erase(request, "admin"));

  executor::RemoveErasedPatches(home.path(), *ledger);
  EXPECT_FALSE(Exists(erased));
  EXPECT_TRUE(Exists(kept));
  EXPECT_TRUE(Exists(of_another_log));
}

}  // namespace
}  // namespace agentvault::testing
