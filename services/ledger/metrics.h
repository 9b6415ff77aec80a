#ifndef SERVICES_LEDGER_METRICS_H_
#define SERVICES_LEDGER_METRICS_H_

#include "services/ledger/ledger.h"

namespace agentvault::ledger {

// Updates the gauges. `ledger` is null if its database is too damaged to open.
void ReportMetrics(const Settings& settings, const Ledger* ledger);

void ReportSelfCheck(bool passed);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_METRICS_H_
