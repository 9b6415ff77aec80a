#ifndef LIB_RECEIPT_STATEMENT_H_
#define LIB_RECEIPT_STATEMENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/json.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"

namespace agentvault {

// A receipt's in-toto statement. The ledger builds it to sign it, and a
// verifier builds it again to compare, so it says nothing that the commits do
// not.
class StatementBuilder {
 public:
  // Proposals are read from `log`, which must outlive it, unless `content` is
  // none.
  StatementBuilder(LogReader& log, v1::Content content)
      : log_(log), content_(content) {}

  absl::Status Add(const Record& record);

  // `lines` is the hash of the receipt up to its envelope.
  std::string Build(const v1::Verdict& verdict, const std::string& lines) const;

 private:
  absl::Status AddSubject(const std::string& task_id, const char* name,
                          const char* extension, const v1::BlobRef& blob);

  LogReader& log_;
  const v1::Content content_;
  Json subjects_ = Json::array();
  std::string last_commit_;
};

absl::StatusOr<v1::ReceiptPredicate> PredicateOf(absl::string_view statement);

}  // namespace agentvault

#endif  // LIB_RECEIPT_STATEMENT_H_
