"""A stand-in for GitLab's REST API, as strict as its documentation."""

import base64
import hmac
import json
import re
import time
import uuid
from http.client import responses
from urllib.parse import parse_qsl, unquote

from .hosted import CONTRIBUTOR, STRANGER, User, Version
from .markdown import extract_quick_actions
from .stand_in import Refusal, StandIn

LIMITS = {"body": 1_000_000, "description": 1_048_576, "title": 255}
STATES = {"open": "opened", "closed": "closed"}
SHAS = ("base_sha", "start_sha", "head_sha")
DRAFT = re.compile(r"\s*(draft:|\[draft\]|\(draft\))", re.I)


class GitLab(StandIn):
    kind = "gitlab"
    token_prefix = "glpat-"
    pull_refs, pull_page = "refs/merge-requests", "-/merge_requests"
    draft_prefix = "Draft: "
    # Access tokens get accounts with names like these.
    user = User(1, "group_7_bot_5d1c0e3a9b7f4c2e8a6d0b1f3e5c7a90", True)
    other_bot = User(4, "project_9_bot_0f8e2d4c6b1a39577a9c3e5f1d2b4a68", True)

    def webhook(self, secret, pull, signed=False, action="open"):
        """With `signed`, the secret is a signing token: "whsec_" and a base64 key."""
        attributes = pull_json(pull) | {
            "action": action,
            "url": pull.url,
            "author_id": pull.author.id,
            "last_commit": {"id": pull.versions[-1].head},
            "labels": [{"title": name} for name in pull.labels],
            "source": hook_project_json(pull.source),
            "target": hook_project_json(pull.repo),
        }
        for only_in_the_api in ("author", "sha", "web_url", "project_id"):
            del attributes[only_in_the_api]
        event = {
            "object_kind": "merge_request",
            "event_type": "merge_request",
            "user": user_json(pull.author),
            "project": hook_project_json(pull.repo),
            "object_attributes": attributes,
            "labels": attributes["labels"],
        }
        body, delivery = json.dumps(event).encode(), str(uuid.uuid4())
        headers = {
            "Content-Type": "application/json",
            "X-Gitlab-Event": "Merge Request Hook",
            "X-Gitlab-Event-UUID": str(uuid.uuid4()),
            "Idempotency-Key": delivery,
        }
        if not signed:
            return headers | {"X-Gitlab-Token": secret}, body
        assert secret.startswith("whsec_"), "a signing token is whsec_ and base64"
        key, now = base64.b64decode(secret[6:], validate=True), str(int(time.time()))
        digest = hmac.digest(key, f"{delivery}.{now}.".encode() + body, "sha256")
        return headers | {
            "webhook-id": delivery,
            "webhook-timestamp": now,
            "webhook-signature": "v1," + base64.b64encode(digest).decode(),
        }, body

    def fault_reply(self, fault):
        if fault.status == 429:
            return 429, "Retry later\n", fault.headers or {"Retry-After": "1"}
        message = f"{fault.status} {responses.get(fault.status)}"
        return fault.status, {"message": message}, fault.headers

    def api(self, request):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        token = request.headers.get("PRIVATE-TOKEN", bearer)
        if not token and request.path.startswith("/api/v4/projects/"):
            raise Refusal(404, {"message": "404 Project Not Found"})
        if token != self.token:
            raise Refusal(401, {"message": "401 Unauthorized"})
        users = {
            str(u.id): u for u in (self.user, self.other_bot, CONTRIBUTOR, STRANGER)
        }
        match request.method, request.path.split("/")[1:]:
            case "GET", ["api", "v4", "user"]:
                return 200, user_json(self.user) | {"bot": self.user.bot}, {}
            case "GET", ["api", "v4", "users", who] if who in users:
                return 200, user_json(users[who]) | {"bot": users[who].bot}, {}
            case _, ["api", "v4", "projects", project, *rest]:
                for repo in self.repos.values():
                    if unquote(project).lower() in (str(repo.id), repo.name.lower()):
                        return self.in_project(request, repo, rest)
                raise Refusal(404, {"message": "404 Project Not Found"})
        raise Refusal(404, {"error": "404 Not Found"})

    def in_project(self, request, repo, rest):
        pulls = {str(pull.number): pull for pull in repo.opened}
        match request.method, rest:
            case "GET", []:
                return 200, project_json(repo), {}
            case "GET", ["merge_requests"]:
                return self.listing(request, map(pull_json, self.select(repo, request)))
            case "POST", ["merge_requests"]:
                pull = self.create_pull(repo, self.parse(request))
                return 201, pull_json(pull) | {"diff_refs": None}, {}
            case _, ["merge_requests", number, *tail] if number in pulls:
                return self.in_pull(request, pulls[number], tail)
        raise Refusal(404, {"message": "404 Not found"})

    def in_pull(self, request, pull, rest):
        notes = {str(post.id): note_json(pull, post) for post in pull.posts}
        match request.method, rest:
            case "GET", []:
                refs = dict(zip(SHAS, pull.versions[-1], strict=True))
                if pull.preparing:
                    refs, pull.preparing = None, pull.preparing - 1
                return 200, pull_json(pull) | {"diff_refs": refs}, {}
            case "GET", ["notes"]:
                order = 1 if request.query.get("sort") == "asc" else -1
                return self.listing(request, list(notes.values())[::order])
            case "GET", ["notes", wanted] if wanted in notes:
                return 200, notes[wanted], {}
            case "GET", ["discussions"]:
                return self.listing(request, [thread_json(pull, p) for p in pull.posts])
            case "POST", ["notes" | "discussions" as kind]:
                return self.create_note(
                    pull, self.parse(request), kind == "discussions"
                )
        raise Refusal(404, {"message": "404 Not found"})

    def listing(self, request, items):
        shown, headers, following = self.page(request, list(items), default_size=20)
        return 200, shown, headers | {"x-next-page": following}

    def select(self, repo, request):
        query, state = request.query, request.query.get("state", "all")
        if state not in ("opened", "closed", "locked", "merged", "all"):
            self.forbid(400, {"error": "state does not have a valid value"})
        pulls = [
            pull
            for pull in repo.opened
            if state in (STATES[pull.state], "all")
            and query.get("source_branch", pull.head) == pull.head
            and query.get("target_branch", pull.base) == pull.base
        ]
        return pulls if query.get("sort") == "asc" else pulls[::-1]

    def parse(self, request):
        """JSON counts only with its Content-Type: anything else is read as a form."""
        try:
            if request.headers.get_content_type() == "application/json":
                return request.query | json.loads(request.body.decode())
            fields = request.query | dict(parse_qsl(request.body.decode()))
        except (ValueError, TypeError):
            self.forbid(400, {"error": "message body does not match declared format"})
        for name, value in list(fields.items()):
            if nested := re.fullmatch(r"position\[(\w+)\]", name):
                fields.setdefault("position", {})[nested[1]] = value
        return fields

    def check(self, fields, *required):
        for name in required:
            if not isinstance(fields.get(name), str) or not fields[name].strip():
                self.forbid(400, {"error": f"{name} is missing"})
        for name, limit in LIMITS.items():
            if len(fields.get(name) or "") > limit:
                self.forbid(
                    400, {"message": {name: [f"is too long (maximum is {limit})"]}}
                )

    def run_quick_actions(self, pull, commands):
        self.violations += [f"quick action /{name}" for name in commands]
        if "close" in commands:
            pull.close()

    def create_pull(self, repo, fields):
        self.check(fields, "source_branch", "target_branch", "title")
        head, base = fields["source_branch"], fields["target_branch"]
        if head == base or not {head, base} <= repo.branches().keys():
            self.forbid(
                400, {"message": ["Two different, existing branches are needed"]}
            )
        if other := repo.duplicate_of(head, base):
            message = "Another open merge request already exists for this source branch"
            raise Refusal(409, {"message": [f"{message}: !{other.number}"]})
        body, commands = extract_quick_actions(fields.get("description") or "")
        title = fields["title"].strip()
        draft = bool(DRAFT.match(title))
        pull = repo.add_pull(repo, head, base, self.user, title, body, draft, [])
        self.record_effects(title, body)
        self.run_quick_actions(pull, commands)
        return pull

    def create_note(self, pull, fields, threaded):
        self.check(fields, "body")
        position = fields.get("position") if threaded else None
        if position is not None:
            position = self.anchor(pull, position)
        body, commands = extract_quick_actions(fields["body"])
        self.run_quick_actions(pull, commands)
        if not body:
            return 202, {"commands_changes": {}, "summary": commands}, {}
        self.record_effects(body)
        lines, extra = [], {"type": "DiscussionNote"} if threaded else {}
        if position:
            lines = [(position["new_path"], position["new_line"], body)]
            extra = {"type": "DiffNote", "position": position}
        post = pull.post(
            self.user, body, lines=lines, is_summary=not lines, extra=extra
        )
        return 201, (thread_json if threaded else note_json)(pull, post), {}

    def anchor(self, pull, position):
        """Returns the position as it is saved, if it names a line of a version's diff."""
        if not isinstance(position, dict) or position.get("position_type") != "text":
            self.forbid(400, {"error": "position[position_type] is invalid"})
        self.check(position, *SHAS, "old_path", "new_path")
        version = Version(*(position[name] for name in SHAS))
        if version not in pull.versions:
            self.forbid(
                400, {"message": '400 Bad request - Note {:position=>["is invalid"]}'}
            )
        diff = pull.repo.diff(version.base, version.head)
        asked = [str(position.get(name)) for name in ("old_line", "new_line")]
        for line in diff.get((position["old_path"], position["new_path"]), []):
            if asked == [str(line.old), str(line.new)]:
                return position | {"old_line": line.old, "new_line": line.new}
        complaint = '{:line_code=>["can\'t be blank", "must be a valid line code"]}'
        self.forbid(400, {"message": f"400 Bad request - Note {complaint}"})


def user_json(user):
    """In most releases an author has no `bot` field: only /users/ID tells."""
    return {"id": user.id, "username": user.name, "name": "A name", "state": "active"}


def project_json(repo):
    return {
        "id": repo.id,
        "path": repo.name.split("/")[-1],
        "path_with_namespace": repo.name,
        "default_branch": "main",
        "visibility": "private",
        "web_url": repo.url,
        "http_url_to_repo": f"{repo.url}.git",
    }


def hook_project_json(repo):
    kept = ("id", "path_with_namespace", "default_branch", "web_url")
    project = project_json(repo)
    return {key: project[key] for key in kept} | {"git_http_url": f"{repo.url}.git"}


def pull_json(pull):
    """As a list shows it, which is without diff_refs."""
    return {
        "id": pull.id,
        "iid": pull.number,
        "project_id": pull.repo.id,
        "web_url": pull.url,
        "state": STATES[pull.state],
        "title": pull.title,
        "description": pull.body or None,
        "draft": pull.draft,
        "work_in_progress": pull.draft,
        "author": user_json(pull.author),
        "labels": pull.labels,
        "source_branch": pull.head,
        "target_branch": pull.base,
        "source_project_id": pull.source.id,
        "target_project_id": pull.repo.id,
        "sha": pull.versions[-1].head,
    }


def note_json(pull, post):
    return {
        "id": post.id,
        "type": None,
        "body": post.body,
        "author": user_json(post.author),
        "system": False,
        "noteable_type": "MergeRequest",
        "noteable_iid": pull.number,
    } | post.extra


def thread_json(pull, post):
    return {
        "id": f"{post.id:040x}",
        "individual_note": not post.extra,
        "notes": [note_json(pull, post)],
    }
