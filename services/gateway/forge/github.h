#ifndef SERVICES_GATEWAY_FORGE_GITHUB_H_
#define SERVICES_GATEWAY_FORGE_GITHUB_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "services/gateway/forge/forge.h"
#include "services/gateway/forge/forge_api.h"

namespace agentvault::gateway {

// Gitea's API is modelled on this one, and overrides the differences.
class GitHub : public Forge {
 public:
  GitHub(const Location& location, ForgeControl control);

  std::string RefOf(uint64_t number) const override;
  std::string UrlOf(uint64_t number) const override;

  absl::StatusOr<Pull> GetPull(uint64_t number) override;
  absl::StatusOr<std::vector<Pull>> ListOpenPulls() override;
  absl::StatusOr<std::optional<Pull>> FindPull(
      const std::string& branch, const std::string& base) override;
  absl::Status OpenPull(const v1::Outgoing& text,
                        const std::string& base) override;

  absl::StatusOr<std::vector<std::string>> OwnReviews(uint64_t number) override;
  absl::StatusOr<std::vector<ForgeWrite>> PlanReview(
      uint64_t number, const std::string& commit,
      const v1::Outgoing& text) override;

 protected:
  static Pull ReadPull(const Json& json);

  virtual Json Anchor(const v1::LineComment& comment) const;
  // The account of a token that GET /user refuses.
  virtual absl::StatusOr<Json> AccountOfRefusedToken();

  // Pending ones too.
  absl::StatusOr<std::vector<Json>> ListOwnReviews(uint64_t number);
  absl::Status PostReview(uint64_t number, const std::string& commit,
                          const v1::Outgoing& text);

  std::string Pulls() const { return "/repos/" + project_ + "/pulls"; }
  std::string Reviews(uint64_t number) const;
  ForgeApi& api() { return api_; }
  const std::string& repo() const { return repo_; }

 private:
  ForgeApi api_;
  const std::string repo_;
  const std::string project_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_FORGE_GITHUB_H_
