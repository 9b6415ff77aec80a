"""A real Gitea on loopback, driven through its own API."""

import base64
import itertools
import json
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from ports import free_ports

from .driver import Repo, git, hex_signature

BOT, OTHER_BOT = "vault-bot", "renovate-bot"
CONTRIBUTOR, STRANGER = "contributor", "stranger"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
CONFIG = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = {max_page_size}
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


def wait_for(probe, what):
    deadline = time.monotonic() + 120
    while not probe():
        assert time.monotonic() < deadline, f"Gitea never showed {what}"
        time.sleep(0.05)


class Gitea:
    """Slow to start: share one between tests, with a repository for each."""

    kind = "gitea"

    def __init__(self, directory, max_page_size=50):
        self.directory = Path(directory).resolve()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.log = self.directory / "gitea.log"
        self.max_page_size = max_page_size
        self.owners = set()
        self.process = None

    def __enter__(self):
        self.program = shutil.which("gitea")
        assert self.program, "gitea is not on PATH"
        # Gitea will not run as root, and no other user can enter root's test folders.
        self.home = Path(tempfile.mkdtemp(prefix="gitea-", dir="/tmp"))
        try:
            self.start()
            self.add_users()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def run(self, *arguments, output):
        account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            account = {
                "user": nobody.pw_uid,
                "group": nobody.pw_gid,
                "extra_groups": [],
            }
            for path in (self.home, self.home / "app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        return subprocess.Popen(
            [self.program, "-w", self.home, "-c", self.home / "app.ini", *arguments],
            cwd=self.home,
            env={"PATH": os.environ["PATH"], "HOME": str(self.home)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **account,
        )

    def start(self):
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        config = CONFIG.format(port=port, max_page_size=self.max_page_size)
        (self.home / "app.ini").write_text(config)
        with self.log.open("wb") as log:
            self.process = self.run("web", output=log)

        def listening():
            assert self.process.poll() is None, self.log.read_text()[-2000:]
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listening, "its port")

    def add_users(self):
        password = secrets.token_hex(16)
        command = self.run(
            *("admin", "user", "create", "--admin", "--username", "keeper"),
            *("--email", "keeper@example.invalid", "--password", password),
            *("--must-change-password=false", "--access-token"),
            output=subprocess.PIPE,
        )
        printed = command.communicate()[0].decode()
        assert command.returncode == 0, printed
        self.admin_token = printed.split("successfully created... ")[1].split()[0]
        for name in (BOT, OTHER_BOT, CONTRIBUTOR, STRANGER):
            user = {"username": name, "email": f"{name}@example.invalid"}
            user |= {"password": password, "must_change_password": False}
            self.call("POST", "/admin/users", user)
        scopes = ["read:user", "write:repository"]
        token = {"name": "tests", "scopes": scopes}
        self.token = self.call("POST", f"/users/{BOT}/tokens", token)["sha1"]

    def call(self, method, path, fields=None, user=None):
        """Calls the API as the administrator, or through them as `user`."""
        login = base64.b64encode(f"keeper:{self.admin_token}".encode()).decode()
        headers = {
            "Authorization": f"Basic {login}",
            "Content-Type": "application/json",
        }
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}",
            None if fields is None else json.dumps(fields).encode(),
            headers | ({"Sudo": user} if user else {}),
            method=method,
        )
        try:
            with DIRECT.open(request, timeout=120) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error}: {error.read()}") from None

    def every(self, path, query=""):
        for page in itertools.count(1):
            if not (items := self.call("GET", f"{path}?page={page}&limit=50{query}")):
                return
            yield from items

    def remote(self, name):
        return f"{self.url}/{name}.git".replace("//", f"//keeper:{self.admin_token}@")

    def create(self, name, files):
        owner, short_name = name.split("/")
        if owner not in self.owners:
            self.call("POST", "/orgs", {"username": owner})
            self.owners.add(owner)
        fields = {"name": short_name, "private": True, "default_branch": "main"}
        self.call("POST", f"/orgs/{owner}/repos", fields)
        repo = GiteaRepo(self, name, self.remote(name))
        for user in (BOT, OTHER_BOT, CONTRIBUTOR, STRANGER):
            permission = {"permission": "read" if user == STRANGER else "write"}
            self.call("PUT", f"{repo.api}/collaborators/{user}", permission)
        repo.commit("main", files)
        return repo

    def webhook(self, secret, pull, action="opened"):
        shown = self.call("GET", pull.api)
        event = {
            "action": action,
            "number": pull.number,
            "pull_request": shown,
            "repository": shown["base"]["repo"],
            "sender": shown["user"],
        }
        body, delivery = json.dumps(event).encode(), str(uuid.uuid4())
        signature = hex_signature(secret, body)
        headers = {
            "Content-Type": "application/json",
            "X-Gitea-Signature": signature,
            "X-Gogs-Signature": signature,
            "X-Hub-Signature-256": f"sha256={signature}",
        }
        for forge in ("Gitea", "Gogs", "GitHub"):
            headers[f"X-{forge}-Event"] = "pull_request"
            headers[f"X-{forge}-Delivery"] = delivery
        return headers, body


class GiteaRepo(Repo):
    def __init__(self, forge, name, remote):
        super().__init__(forge, name, remote)
        self.api = f"/repos/{name}"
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
            if not self.fork:
                name = {"name": self.name.replace("/", "-")}
                made = self.forge.call("POST", f"{self.api}/forks", name, CONTRIBUTOR)
                self.fork = made["full_name"]
                shared = f"/repos/{self.fork}/collaborators/{OTHER_BOT}"
                self.forge.call("PUT", shared, {"permission": "write"})
            self.move_to_fork(branch, self.forge.remote(self.fork))
        fields = {
            "title": f"WIP: {title}" if draft else title,
            "head": f"{CONTRIBUTOR}:{branch}" if fork else branch,
            "base": base,
            "labels": [self.label_id(name) for name in labels],
        }
        author = OTHER_BOT if bot else CONTRIBUTOR
        made = self.forge.call("POST", f"{self.api}/pulls", fields, author)
        return GiteaPull(self, made["number"], made["html_url"])

    def label_id(self, name):
        path = f"{self.api}/labels"
        known = {label["name"]: label for label in self.forge.every(path)}
        fields = {"name": name, "color": "#cccccc"}
        return (known.get(name) or self.forge.call("POST", path, fields))["id"]

    def pulls(self):
        listed = self.forge.every(f"{self.api}/pulls", "&state=all")
        return [
            {key: pull[key] for key in ("number", "title", "body", "state")}
            | {end: pull[end]["label"] for end in ("head", "base")}
            for pull in sorted(listed, key=lambda pull: pull["number"])
        ]

    def add_webhook(self, url, secret):
        config = {"url": url, "content_type": "json", "secret": secret}
        hook = {"type": "gitea", "active": True, "events": ["pull_request"]}
        self.forge.call("POST", f"{self.api}/hooks", hook | {"config": config})

    def settle(self, branch, sha):
        # Gitea takes in a push in the background. While "empty", /pulls gives 404.
        wait_for(lambda: not self.forge.call("GET", self.api)["empty"], "a commit")
        refs = [
            f"refs/pull/{pull['number']}/head"
            for pull in self.pulls()
            if pull["head"] == branch and pull["state"] == "open"
        ]

        def moved():
            listed = git(self.scratch, "ls-remote", self.remote, *refs)
            return listed.count(sha) == len(refs)

        if refs:
            wait_for(moved, f"the new head of {branch}")


class GiteaPull:
    def __init__(self, repo, number, url):
        self.repo, self.forge, self.number, self.url = repo, repo.forge, number, url
        self.api = f"{repo.api}/pulls/{number}"

    def close(self):
        self.forge.call("PATCH", self.api, {"state": "closed"})

    def reviews(self):
        listed = self.forge.every(f"{self.api}/reviews")
        return [review for review in listed if review["state"] != "PENDING"]

    def summaries(self):
        return [review["body"] for review in self.reviews()]

    def line_comments(self):
        comments = [
            comment
            for review in self.reviews()
            for comment in self.forge.call(
                "GET", f"{self.api}/reviews/{review['id']}/comments"
            )
        ]
        comments.sort(key=lambda comment: comment["id"])
        return [(c["path"], c["position"] or None, c["body"]) for c in comments]

    def comment_as_stranger(self, body):
        review = {"event": "COMMENT", "body": body}
        self.forge.call("POST", f"{self.api}/reviews", review, STRANGER)
