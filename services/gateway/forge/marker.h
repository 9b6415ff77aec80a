// Knowing our own text again, as a forge has stored it.

#ifndef SERVICES_GATEWAY_FORGE_MARKER_H_
#define SERVICES_GATEWAY_FORGE_MARKER_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace agentvault::gateway {

// Without what a forge may change: carriage returns, and space at either end.
std::string AsStored(const std::string& text);

// The hidden line above a marker. It has a short hash of each of the review's
// findings and gaps.
std::string ContentsLine(const std::vector<std::string>& findings,
                         const std::vector<std::string>& gaps);

// How a review's body ends.
struct SignOff {
  // Only the very end counts, since a model's text can quote anything.
  static std::optional<SignOff> Of(const std::string& body);

  // True if the reviews in `posted` that one chore made of this commit have all
  // of this one's findings, and one of them has no gap that this one lacks. A
  // marker with no line of contents stands for every review with that marker.
  bool IsCoveredBy(const std::vector<SignOff>& posted) const;

  std::string marker;
  std::string receipt_hash;
  bool has_contents = false;
  std::set<std::string> findings;
  std::set<std::string> gaps;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_FORGE_MARKER_H_
