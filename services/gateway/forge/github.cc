#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/forge/forge_api.h"

namespace agentvault::gateway {
namespace {

Pull ReadPull(const Json& json) {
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

class GitHub : public Forge {
 public:
  GitHub(const Location& location, std::stop_token stop)
      : api_(location, std::move(stop)),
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
    std::vector<std::string> bodies;
    RETURN_IF_ERROR(VisitOwnReviews(number, [&](const Json& review) {
      if (TextOf(review, "state") != "PENDING")
        bodies.push_back(TextOf(review, "body"));
    }));
    return bodies;
  }

  absl::Status PostReview(uint64_t number, const std::string& commit,
                          const v1::Outgoing& text) override {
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

 protected:
  virtual Json Anchor(const v1::LineComment& comment) const {
    return {{"path", comment.path()},
            {"body", comment.body()},
            {"line", comment.line()},
            {"side", "RIGHT"}};
  }

  // An app's token may not ask who it is. Its reviews are a bot's.
  virtual absl::Status CheckAnonymousToken() const { return absl::OkStatus(); }

  absl::Status VisitOwnReviews(uint64_t number,
                               const std::function<void(const Json&)>& visit) {
    const absl::StatusOr<Json> self = api_.Get("/user");
    RETURN_IF_ERROR(absl::IsPermissionDenied(self.status())
                        ? CheckAnonymousToken()
                        : self.status());
    return api_.List(Reviews(number), [&](const Json& review) {
      const Json& author = Member(review, "user");
      if (self.ok() ? TextOf(author, "login") == TextOf(*self, "login")
                    : TextOf(author, "type") == "Bot")
        visit(review);
    });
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

// Its API is modelled on GitHub's. These are the differences.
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

  // A try that failed midway leaves a pending review, which the next would
  // take in.
  absl::Status PostReview(uint64_t number, const std::string& commit,
                          const v1::Outgoing& text) override {
    std::vector<uint64_t> pending;
    RETURN_IF_ERROR(VisitOwnReviews(number, [&](const Json& review) {
      if (TextOf(review, "state") == "PENDING")
        pending.push_back(CountOf(review, "id"));
    }));
    for (const uint64_t id : pending)
      RETURN_IF_ERROR(api().Delete(absl::StrCat(Reviews(number), "/", id)));
    return GitHub::PostReview(number, commit, text);
  }

 protected:
  absl::Status CheckAnonymousToken() const override {
    return Precondition(
        "the token needs the scope read:user, to know its own reviews");
  }

  Json Anchor(const v1::LineComment& comment) const override {
    return {{"path", comment.path()},
            {"body", comment.body()},
            {"new_position", comment.line()}};
  }
};

}  // namespace

std::unique_ptr<Forge> NewGitHub(const Location& location,
                                 std::stop_token stop) {
  return std::make_unique<GitHub>(location, std::move(stop));
}

std::unique_ptr<Forge> NewGitea(const Location& location,
                                std::stop_token stop) {
  return std::make_unique<Gitea>(location, std::move(stop));
}

}  // namespace agentvault::gateway
