#ifndef SERVICES_GATEWAY_FORGE_FORGE_H_
#define SERVICES_GATEWAY_FORGE_FORGE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/publish.pb.h"
#include "services/gateway/forge/forge_api.h"
#include "services/gateway/repo/location.h"

namespace agentvault::gateway {

// A pull or merge request.
struct Pull {
  uint64_t number = 0;
  std::string url;
  std::string title;
  std::string head;  // A commit's id.
  std::string head_branch;
  std::string base_branch;
  bool open = false;
  bool draft = false;
  bool by_bot = false;
  bool from_fork = false;
  std::vector<std::string> labels;
};

// One request that posts something. It must not outlive its forge.
struct ForgeWrite {
  // The forge shows it already.
  bool done = false;
  std::function<absl::Status()> send;
};

// One project on GitHub, GitLab or Gitea. Unavailable means that the call may
// or may not have taken effect, so look before you repeat it. One thread at a
// time.
class Forge {
 public:
  // `location` must be on a forge.
  static std::unique_ptr<Forge> For(const Location& location,
                                    ForgeControl control = {});
  virtual ~Forge() = default;

  // The Git ref that holds its head, and the URL that a task names it by.
  virtual std::string RefOf(uint64_t number) const = 0;
  virtual std::string UrlOf(uint64_t number) const = 0;

  virtual absl::StatusOr<Pull> GetPull(uint64_t number) = 0;
  virtual absl::StatusOr<std::vector<Pull>> ListOpenPulls() = 0;
  // In any state.
  virtual absl::StatusOr<std::optional<Pull>> FindPull(
      const std::string& branch, const std::string& base) = 0;
  virtual absl::Status OpenPull(const v1::Outgoing& text,
                                const std::string& base) = 0;

  // The bodies of the finished reviews that our own token wrote.
  virtual absl::StatusOr<std::vector<std::string>> OwnReviews(
      uint64_t number) = 0;
  // The writes that post a review, which are the same for the same text. Its
  // body is in the last, so a review that can be found is whole. This only
  // reads, and whether that last one is done is for OwnReviews to show.
  virtual absl::StatusOr<std::vector<ForgeWrite>> PlanReview(
      uint64_t number, const std::string& commit, const v1::Outgoing& text) = 0;
};

std::unique_ptr<Forge> NewGitHub(const Location& location,
                                 ForgeControl control);
std::unique_ptr<Forge> NewGitea(const Location& location, ForgeControl control);
std::unique_ptr<Forge> NewGitLab(const Location& location,
                                 ForgeControl control);

inline std::unique_ptr<Forge> Forge::For(const Location& location,
                                         ForgeControl control) {
  if (location.forge == v1::FORGE_GITLAB)
    return NewGitLab(location, std::move(control));
  return location.forge == v1::FORGE_GITEA
             ? NewGitea(location, std::move(control))
             : NewGitHub(location, std::move(control));
}

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_FORGE_FORGE_H_
