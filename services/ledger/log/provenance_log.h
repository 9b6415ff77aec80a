// provenance.log: one row for each block. It is only a view of the ledger, so a
// failure to write it is logged and fails nothing.

#ifndef SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
#define SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_

#include "lib/base/files.h"
#include "lib/provenance/ledger_api.h"
#include "services/ledger/store/reader.h"

namespace agentvault::ledger {

void AppendRow(const Path& file, LedgerApi& ledger, const Record& evidence);

// Adds the rows that follow the file's last one, or all if the file is gone. An
// empty file has been rotated, and is left alone.
void CatchUpRows(const Path& file, LedgerApi& ledger, const Reader& reader);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
