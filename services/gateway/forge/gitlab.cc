#include <set>
#include <tuple>

#include "lib/base/status.h"
#include "re2/re2.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/forge/forge_api.h"
#include "services/gateway/forge/marker.h"

namespace agentvault::gateway {
namespace {

Pull ReadPull(const Json& json) {
  // A merge request does not say whether its author is a bot. Access tokens'
  // users and service accounts have such names.
  static const LazyRE2 kBot = {
      R"(^(project|group)_\d+_bot|^service_account_|[-_]bot$)"};
  Pull pull{.number = CountOf(json, "iid"),
            .url = TextOf(json, "web_url"),
            .title = TextOf(json, "title"),
            .head = TextOf(json, "sha"),
            .head_branch = TextOf(json, "source_branch"),
            .base_branch = TextOf(json, "target_branch"),
            .open = TextOf(json, "state") == "opened",
            .draft = Member(json, "draft") == true,
            .by_bot = RE2::PartialMatch(
                TextOf(Member(json, "author"), "username"), *kBot),
            .from_fork = CountOf(json, "source_project_id") !=
                         CountOf(json, "target_project_id")};
  for (const Json& label : Member(json, "labels")) {
    if (label.is_string()) pull.labels.push_back(label);
  }
  return pull;
}

Json PositionOf(const v1::LineComment& comment, const Json& refs) {
  Json position = {{"position_type", "text"},
                   {"old_path", comment.old_path()},
                   {"new_path", comment.path()},
                   {"new_line", comment.line()}};
  if (comment.old_line() > 0) position["old_line"] = comment.old_line();
  for (const char* name : {"base_sha", "start_sha", "head_sha"})
    position[name] = TextOf(refs, name);
  return position;
}

class GitLab : public Forge {
 public:
  GitLab(const Location& location, ForgeControl control)
      : api_(location, std::move(control)),
        repo_(location.repo),
        requests_("/projects/" + UrlEscape(location.project) +
                  "/merge_requests") {}

  std::string RefOf(uint64_t number) const override {
    return absl::StrCat("refs/merge-requests/", number, "/head");
  }
  std::string UrlOf(uint64_t number) const override {
    return absl::StrCat(repo_, "/-/merge_requests/", number);
  }

  absl::StatusOr<Pull> GetPull(uint64_t number) override {
    ASSIGN_OR_RETURN(const Json json, api_.Get(PathOf(number)));
    return ReadPull(json);
  }

  absl::StatusOr<std::vector<Pull>> ListOpenPulls() override {
    return ListPulls("?state=opened");
  }

  absl::StatusOr<std::optional<Pull>> FindPull(
      const std::string& branch, const std::string& /*base*/) override {
    ASSIGN_OR_RETURN(
        const std::vector<Pull> pulls,
        ListPulls("?state=all&source_branch=" + UrlEscape(branch)));
    for (const Pull& pull : pulls) {
      if (pull.head_branch == branch && !pull.from_fork) return pull;
    }
    return std::nullopt;
  }

  absl::Status OpenPull(const v1::Outgoing& text,
                        const std::string& base) override {
    return api_.Post(requests_, {{"title", text.title()},
                                 {"description", text.body()},
                                 {"source_branch", text.branch()},
                                 {"target_branch", base}});
  }

  absl::StatusOr<std::vector<std::string>> OwnReviews(
      uint64_t number) override {
    std::vector<std::string> bodies;
    RETURN_IF_ERROR(VisitOwnNotes(number, [&](const Json& note) {
      // A line comment ends in a model's text, so it is never a review's body.
      if (Member(note, "position").is_null() && Member(note, "system") != true)
        bodies.push_back(TextOf(note, "body"));
    }));
    return bodies;
  }

  // There is no review in one call, so each thread that is missing is posted.
  absl::StatusOr<std::vector<ForgeWrite>> PlanReview(
      uint64_t number, const std::string& commit,
      const v1::Outgoing& text) override {
    ASSIGN_OR_RETURN(const Json request, api_.Get(PathOf(number)));
    const Json& refs = Member(request, "diff_refs");
    if (TextOf(refs, "head_sha") != commit) {
      return Unavailable("GitLab has not computed the diff of ", commit,
                         " yet");
    }
    std::set<std::tuple<std::string, uint64_t, std::string>> posted;
    RETURN_IF_ERROR(VisitOwnNotes(number, [&](const Json& note) {
      const Json& position = Member(note, "position");
      posted.emplace(TextOf(position, "new_path"),
                     CountOf(position, "new_line"),
                     AsStored(TextOf(note, "body")));
    }));
    std::vector<ForgeWrite> writes;
    const auto add = [&](bool done, const char* kind, const Json& fields) {
      writes.push_back({done, [this, path = PathOf(number) + kind, fields] {
                          return api_.Post(path, fields);
                        }});
    };
    for (const v1::LineComment& comment : text.comments()) {
      const bool is_new =
          posted
              .emplace(comment.path(), comment.line(), AsStored(comment.body()))
              .second;
      add(!is_new, "/discussions",
          {{"body", comment.body()}, {"position", PositionOf(comment, refs)}});
    }
    add(false, "/notes", {{"body", text.body()}});
    return writes;
  }

 private:
  std::string PathOf(uint64_t number) const {
    return absl::StrCat(requests_, "/", number);
  }

  absl::StatusOr<std::vector<Pull>> ListPulls(const std::string& query) {
    std::vector<Pull> pulls;
    RETURN_IF_ERROR(api_.List(requests_ + query, [&](const Json& json) {
      pulls.push_back(ReadPull(json));
    }));
    return pulls;
  }

  absl::Status VisitOwnNotes(uint64_t number,
                             const std::function<void(const Json&)>& visit) {
    ASSIGN_OR_RETURN(const Json self, api_.Get("/user"));
    if (CountOf(self, "id") == 0)
      return Precondition("the forge did not say which account owns the token");
    return api_.List(PathOf(number) + "/discussions", [&](const Json& thread) {
      for (const Json& note : Member(thread, "notes")) {
        if (CountOf(Member(note, "author"), "id") == CountOf(self, "id"))
          visit(note);
      }
    });
  }

  ForgeApi api_;
  const std::string repo_;
  const std::string requests_;
};

}  // namespace

std::unique_ptr<Forge> NewGitLab(const Location& location,
                                 ForgeControl control) {
  return std::make_unique<GitLab>(location, std::move(control));
}

}  // namespace agentvault::gateway
