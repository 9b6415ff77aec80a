// Keeps credentials out of what the gateway pushes to the dead drop.

#ifndef SERVICES_GATEWAY_DROP_MASKING_H_
#define SERVICES_GATEWAY_DROP_MASKING_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/drop.pb.h"

namespace agentvault::gateway {

// The kind of a credential that is in the result's preview or in a blob of its
// receipt, or "". Those are bound by hashes, and so cannot be masked.
absl::StatusOr<std::string> CredentialIn(const v1::ResultNote& result);

// The text that is sent instead of such a proposal.
std::string MaskedSummaryOf(const v1::Proposal& proposal,
                            const std::string& credential);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_DROP_MASKING_H_
