"""A stand-in for GitHub's REST API, as strict as its documentation."""

import json
import uuid
from http.client import responses

from .driver import git, hex_signature
from .hosted import User
from .stand_in import Refusal, StandIn

MAX_BODY = 65536
TOO_LONG = f"Body is too long (maximum is {MAX_BODY} characters)"
NOT_FOUND = {"message": "Not Found", "status": "404"}
STATES = {
    None: "PENDING",
    "COMMENT": "COMMENTED",
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
}
PULL_FIELDS = {"title": str, "head": str, "base": str, "body": str, "draft": bool}
REVIEW_FIELDS = {"commit_id": str, "body": str, "event": str, "comments": list}
COMMENT_FIELDS = dict.fromkeys(("path", "body", "side", "start_side"), str)
COMMENT_FIELDS |= dict.fromkeys(("line", "start_line", "position"), int)


class GitHub(StandIn):
    kind = "github"
    token_prefix = "ghp_"
    pull_refs, pull_page, draft_prefix = "refs/pull", "pull", ""
    user = User(1, "vault-bot", False)  # A personal token's account has type User.
    other_bot = User(4, "dependabot[bot]", True)

    def webhook(self, secret, pull, action="opened"):
        event = {
            "action": action,
            "number": pull.number,
            "pull_request": pull_json(pull),
            "repository": repo_json(pull.repo),
            "sender": user_json(pull.author),
        }
        body = json.dumps(event).encode()
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/0000000",
            "X-GitHub-Event": "pull_request",
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": "sha256=" + hex_signature(secret, body),
        }, body

    def fault_reply(self, fault):
        """429 is a rate limit, and so is a 403 that is given a limit's headers."""
        headers, message = fault.headers, responses.get(fault.status)
        if headers.get("x-ratelimit-remaining") == "0":
            message = f"API rate limit exceeded for user ID {self.user.id}."
        elif fault.status == 429 or (fault.status == 403 and "retry-after" in headers):
            message = "You have exceeded a secondary rate limit."
            headers = {"retry-after": "1"} | headers
        return fault.status, {"message": message, "status": str(fault.status)}, headers

    def api(self, request):
        self.admit(request)
        match request.method, request.path.split("/")[1:]:
            case "GET", ["api", "v3", "user"] if self.user.bot:
                raise Refusal(
                    403, {"message": "Resource not accessible by integration"}
                )
            case "POST", ["api", "graphql"]:
                if self.parse(request) != {"query": "query { viewer { login } }"}:
                    self.forbid(400, {"message": "The stand-in knows one query"})
                return 200, {"data": {"viewer": {"login": self.user.name}}}, {}
            case "GET", ["api", "v3", "user"]:
                return 200, user_json(self.user), {}
            case _, ["api", "v3", "repos", owner, name, *rest]:
                for full_name, repo in self.repos.items():
                    if full_name.lower() == f"{owner}/{name}".lower():
                        return self.in_repo(request, repo, rest)
        raise Refusal(404, NOT_FOUND)

    def admit(self, request):
        if not request.headers.get("User-Agent"):
            self.forbid(403, "Please make sure your request has a User-Agent header")
        version = request.headers.get("X-GitHub-Api-Version", "2022-11-28")
        if version not in ("2022-11-28", "2026-03-10"):
            self.forbid(400, {"message": f"API version {version} is not supported"})
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if not scheme and request.path != "/api/v3/user":
            raise Refusal(404, NOT_FOUND)
        if scheme.lower() not in ("bearer", "token") or token != self.token:
            raise Refusal(401, {"message": "Bad credentials", "status": "401"})

    def in_repo(self, request, repo, rest):
        pulls = {str(pull.number): pull for pull in repo.opened}
        match request.method, rest:
            case "GET", []:
                return 200, repo_json(repo), {}
            case "GET", ["pulls"]:
                return self.listing(
                    request, map(pull_json, select(repo, request.query))
                )
            case "POST", ["pulls"]:
                return 201, pull_json(self.create_pull(repo, self.parse(request))), {}
            case "GET", ["pulls", number] if number in pulls:
                return 200, pull_json(pulls[number]), {}
            case "GET", ["pulls", number, "reviews"] if number in pulls:
                pull = pulls[number]
                return self.listing(request, [review_json(pull, p) for p in pull.posts])
            case "POST", ["pulls", number, "reviews"] if number in pulls:
                review = self.create_review(pulls[number], self.parse(request))
                return 200, review_json(pulls[number], review), {}
            case "GET", ["pulls", number, "comments"] if number in pulls:
                posts = [post for post in pulls[number].posts if post.visible]
                return self.listing(request, comments_json(posts))
            case "GET", ["pulls", number, "reviews", wanted, *tail] if number in pulls:
                for post in pulls[number].posts:
                    if str(post.id) == wanted and not tail:
                        return 200, review_json(pulls[number], post), {}
                    if str(post.id) == wanted and tail == ["comments"]:
                        return self.listing(request, comments_json([post]))
        raise Refusal(404, NOT_FOUND)

    def listing(self, request, items):
        shown, headers, _ = self.page(request, list(items), default_size=30)
        return 200, shown, headers

    def parse(self, request):
        try:
            return json.loads(request.body.decode())
        except ValueError:
            self.forbid(400, {"message": "Problems parsing JSON"})

    def invalid(self, error):
        self.forbid(422, {"message": "Unprocessable Entity", "errors": [error]})

    def check(self, fields, types, required=()):
        if not isinstance(fields, dict):
            self.invalid(f"{fields!r} is not an object")
        for name, value in fields.items():
            if type(value) is not types.get(name, type(value)):
                self.invalid(f"For 'properties/{name}', {value!r} has the wrong type")
        for name in required:
            if not fields.get(name, "").strip():
                self.invalid({"code": "missing_field", "field": name})
        if len(fields.get("body", "")) > MAX_BODY:
            self.invalid(TOO_LONG)

    def create_pull(self, repo, fields):
        self.check(fields, PULL_FIELDS, required=("title", "head", "base"))
        owner, branches = repo.name.split("/")[0], repo.branches()
        head, base = fields["head"].removeprefix(f"{owner}:"), fields["base"]
        title, body = fields["title"], fields.get("body", "")
        for name, branch in (("base", base), ("head", head)):
            if branch not in branches:
                self.invalid(
                    {"resource": "PullRequest", "field": name, "code": "invalid"}
                )
        if len(title) > 256:
            self.invalid("title is too long (maximum is 256 characters)")
        if repo.duplicate_of(head, base):
            raise conflict(f"A pull request already exists for {owner}:{head}.")
        if repo.is_ancestor(branches[head], branches[base]):
            raise conflict(f"No commits between {base} and {head}")
        self.record_effects(title, body)
        draft = fields.get("draft", False)
        return repo.add_pull(repo, head, base, self.user, title, body, draft, [])

    def create_review(self, pull, fields):
        self.check(fields, REVIEW_FIELDS)
        event, body = fields.get("event"), fields.get("body", "")
        if event not in STATES:
            self.invalid(f"{event} is not a review event")
        if event in ("COMMENT", "REQUEST_CHANGES") and not body.strip():
            self.invalid(f"Body is required for {event}")
        if event in ("APPROVE", "REQUEST_CHANGES") and pull.author == self.user:
            self.invalid("Can not approve or request changes on your own pull request")
        if not all(post.visible for post in pull.posts):
            self.invalid("User can only have one pending review per pull request")
        latest = pull.versions[-1]
        commit = fields.get("commit_id", latest.head)
        commits = git(pull.repo.remote, "rev-list", f"{latest.base}..{latest.head}")
        if commit not in commits.split() + [version.head for version in pull.versions]:
            self.invalid("The commitOID is not part of the pull request")
        base = git(pull.repo.remote, "merge-base", latest.start, commit)
        diff = {new: lines for (_, new), lines in pull.repo.diff(base, commit).items()}
        lines = [self.anchor(diff, comment) for comment in fields.get("comments", [])]
        if event is None:
            self.violations.append("pending review, which nobody sees")
        self.record_effects(body, *(text for _, _, text in lines))
        comments = [
            comment | {"id": next(self.ids), "commit_id": commit}
            for comment in fields.get("comments", [])
        ]
        extra = {"state": STATES[event], "comments": comments}
        return pull.post(
            self.user, body, commit, lines=lines, visible=bool(event), extra=extra
        )

    def anchor(self, diff, comment):
        """Returns (path, new line, body). Like GitHub, never says which comment is bad."""
        self.check(comment, COMMENT_FIELDS, required=("path", "body"))
        if unknown := comment.keys() - COMMENT_FIELDS.keys():
            self.invalid(f"{min(unknown)} is not defined on a review comment")
        if comment["path"] not in diff:
            self.invalid("Pull request review thread path is invalid")
        lines, side = diff[comment["path"]], comment.get("side", "RIGHT")
        if "position" in comment:
            # Each hunk's header after the first takes a position too.
            positions = {index + line.hunk: line for index, line in enumerate(lines)}
            end = positions.get(comment["position"]) if len(comment) == 3 else None
        else:
            end = find_line(lines, side, comment.get("line"))
        if not end:
            self.invalid("Pull request review thread line must be part of the diff")
        if "start_line" in comment:
            start = find_line(
                lines, comment.get("start_side", side), comment["start_line"]
            )
            if not start or start.hunk != end.hunk:
                self.invalid("The start line must be part of the same hunk as the line")
            if lines.index(start) >= lines.index(end):
                self.invalid("The start line must precede the end line")
        return comment["path"], end.new, comment["body"]


def find_line(lines, side, number):
    numbered = {
        "RIGHT": {line.new: line for line in lines if line.new},
        "LEFT": {line.old: line for line in lines if not line.new},
    }
    return numbered.get(side, {}).get(number)


def conflict(message):
    error = {"resource": "PullRequest", "code": "custom", "message": message}
    return Refusal(422, {"message": "Validation Failed", "errors": [error]})


def select(repo, query):
    head = query.get("head", "")
    pulls = [
        pull
        for pull in repo.opened
        if query.get("state", "open") in (pull.state, "all")
        and query.get("base", pull.base) == pull.base
        # A head without its "owner:" filters nothing.
        and (":" not in head or head == label(pull.source, pull.head))
    ]
    return pulls if query.get("direction") == "asc" else pulls[::-1]


def label(repo, branch):
    return f"{repo.name.split('/')[0]}:{branch}"


def user_json(user):
    return {"id": user.id, "login": user.name, "type": "Bot" if user.bot else "User"}


def repo_json(repo):
    owner, name = repo.name.split("/")
    return {
        "id": repo.id,
        "name": name,
        "full_name": repo.name,
        "owner": {"login": owner},
        "private": True,
        "fork": repo.name not in repo.forge.repos,
        "default_branch": "main",
        "html_url": repo.url,
        "clone_url": f"{repo.url}.git",
    }


def pull_json(pull):
    def end(repo, ref, sha):
        return {
            "label": label(repo, ref),
            "ref": ref,
            "sha": sha,
            "repo": repo_json(repo),
        }

    return {
        "id": pull.id,
        "number": pull.number,
        "html_url": pull.url,
        "state": pull.state,
        "title": pull.title,
        "body": pull.body or None,
        "draft": pull.draft,
        "merged_at": None,
        "user": user_json(pull.author),
        "labels": [{"name": name} for name in pull.labels],
        "head": end(pull.source, pull.head, pull.versions[-1].head),
        "base": end(pull.repo, pull.base, pull.versions[-1].start),
    }


def review_json(pull, post):
    return {
        "id": post.id,
        "user": user_json(post.author),
        "body": post.body,
        "state": post.extra.get("state", "COMMENTED"),
        "commit_id": post.commit,
        "html_url": f"{pull.url}#pullrequestreview-{post.id}",
    }


def comments_json(posts):
    return [
        comment | {"pull_request_review_id": post.id, "user": user_json(post.author)}
        for post in posts
        for comment in post.extra.get("comments", [])
    ]
