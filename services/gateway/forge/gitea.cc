#include <algorithm>

#include "lib/base/status.h"
#include "services/gateway/forge/github.h"
#include "services/gateway/forge/marker.h"

namespace agentvault::gateway {
namespace {

bool IsIn(const v1::Outgoing& text, const Json& comment) {
  return std::ranges::any_of(text.comments(), [&](const v1::LineComment& own) {
    return own.path() == TextOf(comment, "path") &&
           AsStored(own.body()) == AsStored(TextOf(comment, "body"));
  });
}

class Gitea : public GitHub {
 public:
  using GitHub::GitHub;

  std::string UrlOf(uint64_t number) const override {
    return absl::StrCat(repo(), "/pulls/", number);
  }

  absl::StatusOr<std::optional<Pull>> FindPull(
      const std::string& branch, const std::string& base) override {
    const absl::StatusOr<Json> found =
        api().Get(absl::StrCat(Pulls(), "/", UrlEscape(base), "/", branch));
    if (absl::IsNotFound(found.status())) return std::nullopt;
    RETURN_IF_ERROR(found.status());
    return ReadPull(*found);
  }

  // Gitea posts a review by adding to the account's pending one, and submitting
  // that. So what a failed try left must go first, and a person's draft is in
  // the way.
  absl::StatusOr<std::vector<ForgeWrite>> PlanReview(
      uint64_t number, const std::string& commit,
      const v1::Outgoing& text) override {
    ASSIGN_OR_RETURN(const std::vector<std::string> leftovers,
                     FindLeftovers(number, text));
    const auto send = [=, this]() -> absl::Status {
      for (const std::string& path : leftovers)
        RETURN_IF_ERROR(api().Delete(path));
      return PostReview(number, commit, text);
    };
    return std::vector<ForgeWrite>{{.send = send}};
  }

 protected:
  absl::StatusOr<Json> AccountOfRefusedToken() override {
    return Precondition(
        "the token needs the scope read:user, so that the gateway can find its "
        "own reviews");
  }

  Json Anchor(const v1::LineComment& comment) const override {
    return {{"path", comment.path()},
            {"body", comment.body()},
            {"new_position", comment.line()}};
  }

 private:
  // The paths of pending reviews that hold nothing but comments of `text`.
  // FailedPrecondition if one holds anything else.
  absl::StatusOr<std::vector<std::string>> FindLeftovers(
      uint64_t number, const v1::Outgoing& text) {
    ASSIGN_OR_RETURN(const std::vector<Json> reviews, ListOwnReviews(number));
    std::vector<std::string> paths;
    for (const Json& review : reviews) {
      if (TextOf(review, "state") != "PENDING") continue;
      const std::string path =
          absl::StrCat(Reviews(number), "/", CountOf(review, "id"));
      ASSIGN_OR_RETURN(const Json comments, api().Get(path + "/comments"));
      if (!TextOf(review, "body").empty() ||
          !std::ranges::all_of(comments, std::bind_front(IsIn, text))) {
        return Precondition(
            "the token's owner, ", TextOf(Member(review, "user"), "login"),
            ", has a draft review on ", UrlOf(number),
            ", which Gitea would publish along with this one. Submit or "
            "discard the draft, and approve again");
      }
      paths.push_back(path);
    }
    return paths;
  }
};

}  // namespace

std::unique_ptr<Forge> NewGitea(const Location& location,
                                ForgeControl control) {
  return std::make_unique<Gitea>(location, std::move(control));
}

}  // namespace agentvault::gateway
