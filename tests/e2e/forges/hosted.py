"""The repositories and pull requests that a stand-in keeps."""

import re
from collections import namedtuple
from dataclasses import dataclass, field

from .driver import Repo, git

User = namedtuple("User", "id name bot")
# One push to a pull request: the merge base, the base branch's tip then, and the head.
Version = namedtuple("Version", "base start head")
# `old` is None on an added line, and `new` on a removed one.
DiffLine = namedtuple("DiffLine", "hunk old new")

CONTRIBUTOR = User(2, "contributor", False)
STRANGER = User(3, "stranger", False)


class HostedRepo(Repo):
    def __init__(self, forge, name):
        self.id = next(forge.ids)
        super().__init__(forge, name, str(forge.directory / f"{self.id}.git"))
        git(".", "init", "-q", "--bare", "-b", "main", self.remote)
        git(self.remote, "config", "receive.hideRefs", forge.pull_refs)
        self.opened = []
        self.fork = None

    def open_pull(
        self,
        branch,
        title="A change",
        base="main",
        draft=False,
        labels=(),
        bot=False,
        fork=False,
    ):
        if fork:
            # It is not served: only the pull request's ref leads to its commits.
            name = f"{CONTRIBUTOR.name}/{self.name.split('/')[-1]}"
            self.fork = self.fork or HostedRepo(self.forge, name)
            self.move_to_fork(branch, self.fork.remote)
        author = self.forge.other_bot if bot else CONTRIBUTOR
        title = self.forge.draft_prefix + title if draft else title
        source = self.fork if fork else self
        return self.add_pull(source, branch, base, author, title, "", draft, [*labels])

    def add_pull(self, *fields):
        with self.forge.lock:
            pull = Pull(self, next(self.forge.ids), len(self.opened) + 1, *fields)
            pull.follow_branch()
            self.opened.append(pull)
            return pull

    def pulls(self):
        keys = ("number", "title", "body", "head", "base", "state")
        return [{key: getattr(pull, key) for key in keys} for pull in self.opened]

    def open_from(self, branch):
        return [p for p in self.opened if p.head == branch and p.state == "open"]

    def duplicate_of(self, head, base):
        same = (p for p in self.open_from(head) if p.base == base and p.source is self)
        return next(same, None)

    def settle(self, branch, sha):
        with self.forge.lock:
            for pull in self.open_from(branch):
                pull.follow_branch()

    def is_ancestor(self, old, new):
        return not git(self.remote, "rev-list", "-1", old, f"^{new}")

    def diff(self, base, head):
        """Maps each (old path, new path) to the lines that its hunks show."""
        command = ("diff", "--find-renames", base, head)
        names = iter(git(self.remote, *command, "--name-status", "-z").split("\0")[:-1])
        files = {}
        for status in names:
            old_path = next(names)
            new_path = next(names) if status.startswith("R") else old_path
            only = (f":(literal){path}" for path in (old_path, new_path))
            patch = git(self.remote, *command, "--", *only)
            files[old_path, new_path] = list(shown_lines(patch))
        return files


def shown_lines(patch):
    hunk = old = new = 0
    for line in patch.split("\n"):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            hunk, old, new = hunk + 1, int(header[1]), int(header[2])
        elif hunk and line.startswith((" ", "+", "-")):
            in_old, in_new = line[0] != "+", line[0] != "-"
            yield DiffLine(hunk, old if in_old else None, new if in_new else None)
            old, new = old + in_old, new + in_new


@dataclass
class Post:
    """A review on GitHub, or a note on GitLab."""

    id: int
    author: User
    body: str
    commit: str
    lines: list = field(default_factory=list)  # (path, new line, body)
    is_summary: bool = True
    visible: bool = True
    extra: dict = field(default_factory=dict)  # Fields of one forge's API.


@dataclass(eq=False)
class Pull:
    repo: HostedRepo
    id: int
    number: int
    source: HostedRepo
    head: str
    base: str
    author: User
    title: str
    body: str
    draft: bool
    labels: list
    state: str = "open"
    versions: list = field(default_factory=list)
    posts: list = field(default_factory=list)
    preparing: int = 0  # GitLab: how many more reads find no diff_refs yet.

    @property
    def url(self):
        return f"{self.repo.url}/{self.repo.forge.pull_page}/{self.number}"

    def close(self):
        self.state = "closed"

    def summaries(self):
        return [post.body for post in self.posts if post.visible and post.is_summary]

    def line_comments(self):
        return [line for post in self.posts if post.visible for line in post.lines]

    def comment_as_stranger(self, body):
        self.post(STRANGER, body)

    def post(self, author, body, commit=None, **fields):
        commit = commit or self.versions[-1].head
        post = Post(next(self.repo.forge.ids), author, body, commit, **fields)
        self.posts.append(post)
        return post

    def follow_branch(self):
        head = self.source.branches().get(self.head)
        if not head or (self.versions and self.versions[-1].head == head):
            return
        bare, ref = self.repo.remote, f"{self.repo.forge.pull_refs}/{self.number}/head"
        git(bare, "fetch", "-q", self.source.remote, f"+{head}:{ref}")
        start = self.repo.branches()[self.base]
        self.versions.append(Version(git(bare, "merge-base", start, head), start, head))
