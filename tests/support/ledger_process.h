#ifndef TESTS_SUPPORT_LEDGER_PROCESS_H_
#define TESTS_SUPPORT_LEDGER_PROCESS_H_

#include <memory>
#include <string>

#include "lib/base/subprocess.h"
#include "lib/config/settings.h"
#include "lib/rpc/remote_ledger.h"

namespace agentvault::testing {

// The ledger's own program, on a free loopback port. Destroying it is a `kill
// -9`.
class LedgerProcess {
 public:
  // Returns once it answers.
  explicit LedgerProcess(const Settings& settings);

  // A connection of its own, with the local admin token.
  std::unique_ptr<RemoteLedger> Connect() const;

  const Address& address() const { return address_; }
  // Returns once it has exited.
  void Stop(int signal);

 private:
  std::string token_;
  Address address_;
  Subprocess process_;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_LEDGER_PROCESS_H_
