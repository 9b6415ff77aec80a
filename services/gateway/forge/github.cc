// GitHub, and Gitea, whose API is modelled on it.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/forge/forge_api.h"
#include "services/gateway/forge/marker.h"

namespace agentvault::gateway {
namespace {

class GitHub : public Forge {
 public:
  GitHub(const Location& location, ForgeControl control)
      : api_(location, std::move(control)),
        repo_(location.repo),
        project_(location.project) {}

  std::string RefOf(uint64_t number) const override {
    return absl::StrCat("refs/pull/", number, "/head");
  }

  std::string UrlOf(uint64_t number) const override {
    return absl::StrCat(repo_, "/pull/", number);
  }

  absl::StatusOr<Pull> GetPull(uint64_t number) override {
    ASSIGN_OR_RETURN(const Json json,
                     api_.Get(absl::StrCat(Pulls(), "/", number)));
    return ReadPull(json);
  }

  absl::StatusOr<std::vector<Pull>> ListOpenPulls() override {
    std::vector<Pull> pulls;
    RETURN_IF_ERROR(api_.List(Pulls() + "?state=open", [&](const Json& json) {
      pulls.push_back(ReadPull(json));
    }));
    return pulls;
  }

  absl::StatusOr<std::optional<Pull>> FindPull(
      const std::string& branch, const std::string& /*base*/) override {
    const std::string owner = project_.substr(0, project_.find('/'));
    ASSIGN_OR_RETURN(const Json found,
                     api_.Get(Pulls() + "?state=all&head=" +
                              UrlEscape(owner + ":" + branch)));
    for (const Json& json : found) {
      if (Pull pull = ReadPull(json);
          pull.head_branch == branch && !pull.from_fork)
        return pull;
    }
    return std::nullopt;
  }

  absl::Status OpenPull(const v1::Outgoing& text,
                        const std::string& base) override {
    return api_.Post(Pulls(), {{"title", text.title()},
                               {"body", text.body()},
                               {"head", text.branch()},
                               {"base", base}});
  }

  absl::StatusOr<std::vector<std::string>> OwnReviews(
      uint64_t number) override {
    ASSIGN_OR_RETURN(const std::vector<Json> reviews, ListOwnReviews(number));
    std::vector<std::string> bodies;
    for (const Json& review : reviews) {
      if (TextOf(review, "state") != "PENDING")
        bodies.push_back(TextOf(review, "body"));
    }
    return bodies;
  }

  absl::StatusOr<std::vector<ForgeWrite>> PlanReview(
      uint64_t number, const std::string& commit,
      const v1::Outgoing& text) override {
    return std::vector<ForgeWrite>{
        {.send = [=, this] { return PostReview(number, commit, text); }}};
  }

 protected:
  static Pull ReadPull(const Json& json) {
    const Json& head = Member(json, "head");
    const Json& base = Member(json, "base");
    const std::string author = TextOf(Member(json, "user"), "login");
    Pull pull{.number = CountOf(json, "number"),
              .url = TextOf(json, "html_url"),
              .title = TextOf(json, "title"),
              .head = TextOf(head, "sha"),
              .head_branch = TextOf(head, "ref"),
              .base_branch = TextOf(base, "ref"),
              .open = TextOf(json, "state") == "open",
              .draft = Member(json, "draft") == true,
              // Gitea does not say, so there the name must.
              .by_bot = TextOf(Member(json, "user"), "type") == "Bot" ||
                        author.ends_with("[bot]") || author.ends_with("-bot"),
              .from_fork = TextOf(Member(head, "repo"), "full_name") !=
                           TextOf(Member(base, "repo"), "full_name")};
    for (const Json& label : Member(json, "labels"))
      pull.labels.push_back(TextOf(label, "name"));
    return pull;
  }

  virtual Json Anchor(const v1::LineComment& comment) const {
    return {{"path", comment.path()},
            {"body", comment.body()},
            {"line", comment.line()},
            {"side", "RIGHT"}};
  }

  // The account of a token that GET /user refuses, as it does an App's. GraphQL
  // names the App's bot.
  virtual absl::StatusOr<Json> AccountOfRefusedToken() {
    const absl::StatusOr<Json> data = api_.Query("query { viewer { login } }");
    RETURN_IF_ERROR(
        Annotate(data.status(), "the token's account could not be identified"));
    return Member(*data, "viewer");
  }

  // Pending ones too.
  absl::StatusOr<std::vector<Json>> ListOwnReviews(uint64_t number) {
    absl::StatusOr<Json> self = api_.Get("/user");
    if (absl::IsPermissionDenied(self.status())) self = AccountOfRefusedToken();
    RETURN_IF_ERROR(self.status());
    const std::string login = TextOf(*self, "login");
    if (login.empty())
      return Precondition("the forge did not say which account owns the token");
    std::vector<Json> own;
    RETURN_IF_ERROR(api_.List(Reviews(number), [&](const Json& review) {
      if (TextOf(Member(review, "user"), "login") == login)
        own.push_back(review);
    }));
    return own;
  }

  absl::Status PostReview(uint64_t number, const std::string& commit,
                          const v1::Outgoing& text) {
    Json comments = Json::array();
    for (const v1::LineComment& comment : text.comments())
      comments.push_back(Anchor(comment));
    // With no event it would stay pending, and with no commit it would attach
    // to the newest.
    return api_.Post(Reviews(number), {{"event", "COMMENT"},
                                       {"commit_id", commit},
                                       {"body", text.body()},
                                       {"comments", comments}});
  }

  std::string Pulls() const { return "/repos/" + project_ + "/pulls"; }
  std::string Reviews(uint64_t number) const {
    return absl::StrCat(Pulls(), "/", number, "/reviews");
  }

  ForgeApi& api() { return api_; }
  const std::string& repo() const { return repo_; }

 private:
  ForgeApi api_;
  const std::string repo_;
  const std::string project_;
};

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

std::unique_ptr<Forge> NewGitHub(const Location& location,
                                 ForgeControl control) {
  return std::make_unique<GitHub>(location, std::move(control));
}

std::unique_ptr<Forge> NewGitea(const Location& location,
                                ForgeControl control) {
  return std::make_unique<Gitea>(location, std::move(control));
}

}  // namespace agentvault::gateway
