#ifndef LIB_RECEIPT_WRITER_H_
#define LIB_RECEIPT_WRITER_H_

#include <functional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/audit/verifier.h"
#include "lib/base/files.h"
#include "lib/crypto/crypto.h"
#include "lib/record/ledger_api.h"

namespace agentvault {

// Verifies what `options` names, and writes down all that it read. So a receipt
// holds what is needed to check it, and no more. `options.witnesses` are not
// demanded: those that have cosigned are included. DataLoss if it does not
// verify.
absl::Status WriteReceipt(LogReader& log, VerifyOptions options,
                          const SigningKey& key, const ByteSink& sink);

}  // namespace agentvault

#endif  // LIB_RECEIPT_WRITER_H_
