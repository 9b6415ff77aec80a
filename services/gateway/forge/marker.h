// Knowing our own text again, as a forge has stored it.

#ifndef SERVICES_GATEWAY_FORGE_MARKER_H_
#define SERVICES_GATEWAY_FORGE_MARKER_H_

#include <optional>
#include <string>

namespace agentvault::gateway {

// Without what a forge may change: carriage returns, and space at either end.
std::string AsStored(const std::string& text);

// How a review's body ends.
struct SignOff {
  // Only the very end counts, since a model's text can quote anything.
  static std::optional<SignOff> Of(const std::string& body);

  std::string marker;
  std::string receipt_hash;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_FORGE_MARKER_H_
