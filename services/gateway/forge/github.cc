#include "services/gateway/forge/github.h"

#include "lib/base/status.h"

namespace agentvault::gateway {

GitHub::GitHub(const Location& location, ForgeControl control)
    : api_(location, std::move(control)),
      repo_(location.repo),
      project_(location.project) {}

Pull GitHub::ReadPull(const Json& json) {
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

std::string GitHub::RefOf(uint64_t number) const {
  return absl::StrCat("refs/pull/", number, "/head");
}

std::string GitHub::UrlOf(uint64_t number) const {
  return absl::StrCat(repo_, "/pull/", number);
}

absl::StatusOr<Pull> GitHub::GetPull(uint64_t number) {
  ASSIGN_OR_RETURN(const Json json,
                   api_.Get(absl::StrCat(Pulls(), "/", number)));
  return ReadPull(json);
}

absl::StatusOr<std::vector<Pull>> GitHub::ListOpenPulls() {
  std::vector<Pull> pulls;
  RETURN_IF_ERROR(api_.List(Pulls() + "?state=open", [&](const Json& json) {
    pulls.push_back(ReadPull(json));
  }));
  return pulls;
}

absl::StatusOr<std::optional<Pull>> GitHub::FindPull(
    const std::string& branch, const std::string& /*base*/) {
  const std::string owner = project_.substr(0, project_.find('/'));
  ASSIGN_OR_RETURN(
      const Json found,
      api_.Get(Pulls() + "?state=all&head=" + UrlEscape(owner + ":" + branch)));
  for (const Json& json : found) {
    if (Pull pull = ReadPull(json);
        pull.head_branch == branch && !pull.from_fork)
      return pull;
  }
  return std::nullopt;
}

absl::Status GitHub::OpenPull(const v1::Outgoing& text,
                              const std::string& base) {
  return api_.Post(Pulls(), {{"title", text.title()},
                             {"body", text.body()},
                             {"head", text.branch()},
                             {"base", base}});
}

std::string GitHub::Reviews(uint64_t number) const {
  return absl::StrCat(Pulls(), "/", number, "/reviews");
}

// An App's token is refused there, but GraphQL names the App's bot.
absl::StatusOr<Json> GitHub::AccountOfRefusedToken() {
  const absl::StatusOr<Json> data = api_.Query("query { viewer { login } }");
  RETURN_IF_ERROR(
      Annotate(data.status(), "the token's account could not be identified"));
  return Member(*data, "viewer");
}

absl::StatusOr<std::vector<Json>> GitHub::ListOwnReviews(uint64_t number) {
  absl::StatusOr<Json> self = api_.Get("/user");
  if (absl::IsPermissionDenied(self.status())) self = AccountOfRefusedToken();
  RETURN_IF_ERROR(self.status());
  const std::string login = TextOf(*self, "login");
  if (login.empty())
    return Precondition("the forge did not say which account owns the token");
  std::vector<Json> own;
  RETURN_IF_ERROR(api_.List(Reviews(number), [&](const Json& review) {
    if (TextOf(Member(review, "user"), "login") == login) own.push_back(review);
  }));
  return own;
}

absl::StatusOr<std::vector<std::string>> GitHub::OwnReviews(uint64_t number) {
  ASSIGN_OR_RETURN(const std::vector<Json> reviews, ListOwnReviews(number));
  std::vector<std::string> bodies;
  for (const Json& review : reviews) {
    if (TextOf(review, "state") != "PENDING")
      bodies.push_back(TextOf(review, "body"));
  }
  return bodies;
}

absl::StatusOr<std::vector<ForgeWrite>> GitHub::PlanReview(
    uint64_t number, const std::string& commit, const v1::Outgoing& text) {
  return std::vector<ForgeWrite>{
      {.send = [=, this] { return PostReview(number, commit, text); }}};
}

absl::Status GitHub::PostReview(uint64_t number, const std::string& commit,
                                const v1::Outgoing& text) {
  Json comments = Json::array();
  for (const v1::LineComment& comment : text.comments())
    comments.push_back(Anchor(comment));
  // With no event it would stay pending, and with no commit it would attach to
  // the newest.
  return api_.Post(Reviews(number), {{"event", "COMMENT"},
                                     {"commit_id", commit},
                                     {"body", text.body()},
                                     {"comments", comments}});
}

Json GitHub::Anchor(const v1::LineComment& comment) const {
  return {{"path", comment.path()},
          {"body", comment.body()},
          {"line", comment.line()},
          {"side", "RIGHT"}};
}

std::unique_ptr<Forge> NewGitHub(const Location& location,
                                 ForgeControl control) {
  return std::make_unique<GitHub>(location, std::move(control));
}

}  // namespace agentvault::gateway
