"""What the web page costs, in headless Chromium.

Usage: /usr/bin/python3 bench/page.py [MANY_TASKS [FEW_TASKS]]
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
import urllib.error
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from common import Vault, heading, medians, row, run, seconds
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

AWAITING = 5
ROUNDS = 15
LIVE_STEPS = 25

# Runs before the page's own scripts, and notes when things enter the DOM.
OBSERVER = """
window.seen = {commits: []};
new MutationObserver(changes => {
  if (!seen.drawn && document.querySelector('.task-row')) seen.drawn = performance.now();
  for (const node of changes.flatMap(change => [...change.addedNodes])) {
    if (!node.matches?.('.commit')) continue;
    seen.opened ??= Date.now();
    seen.commits.push([Date.parse(node.querySelector('time').dateTime), Date.now()]);
    seen.sealed = node.dataset.kind === 'seal';
  }
}).observe(document, {childList: true, subtree: true});
"""


def until(probe: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 1800
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError("waited for half an hour")
        time.sleep(0.2)
    return result


@contextmanager
def chromium() -> Iterator[Any]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for name in ("headless=new", "no-proxy-server", "disable-background-networking"):
        options.add_argument(f"--{name}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium has none for root.
    options.ignore_local_proxy_environment_variables()
    service = Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as browser:
        browser.execute_cdp_cmd(
            "Page.addScriptToEvaluateOnNewDocument", {"source": OBSERVER}
        )
        yield browser


def visit(browser: Any, vault: Vault, place: str, shown: str) -> Any:
    browser.get("about:blank")
    browser.get(f"{vault.info['http']}/#{place}")
    return until(lambda: browser.execute_script(f"return {shown}"))


def sign_in(browser: Any, vault: Vault) -> None:
    code = vault.http("/sign-in-codes", {})["code"]
    visit(
        browser, vault, f"sign-in={code}", "!!document.querySelector('#verdict .good')"
    )


def write_chore(vault: Vault, name: str, commands: list[str]) -> None:
    text = f"scripted = true\nproposes_patch = {str(name == 'change').lower()}\n"
    text += f"tools = ['run_command']\nmax_steps = {len(commands) + 1}\n"
    for command in commands:
        arguments = json.dumps({"command": command})
        text += f"[[steps]]\ntitle = 'step'\ntool = 'run_command'\narguments = '{arguments}'\n"
    (vault.home / "chores").mkdir(exist_ok=True)
    (vault.home / f"chores/{name}.toml").write_text(text)


def submit(vault: Vault, body: dict[str, str]) -> Any:
    try:
        return vault.http("/submit", body)["task_id"]
    except urllib.error.HTTPError as error:
        if error.code != 429:  # The queue is full.
            raise
        return None


def fill(vault: Vault, tasks: int, scratch: Path) -> None:
    """A few proposals, and then tasks that need no sandbox."""
    write_chore(vault, "change", ["echo new > new.txt"])
    for _ in range(AWAITING):
        # A repository each, or one proposal would supersede the others.
        repo = tempfile.mkdtemp(dir=scratch)
        git = ("git", "-C", repo, "-c", "user.name=x", "-c", "user.email=x@x.invalid")
        run(*git, "init", "-qb", "main")
        run(*git, "commit", "-qm", "one", "--allow-empty")
        vault.json("submit", "change it", "--chore", "change", "--repo", repo, "--wait")
    haiku = partial(submit, vault, {"task": "write a haiku"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(until, [haiku] * (tasks - AWAITING)))
    for state in ("queued", "running"):
        until(partial(has_none, vault, state))
    report = vault.http("/report")
    counted = sum(sum(night["tally"]["tasks"].values()) for night in report["nights"])
    if (counted, report["awaiting"]) != (tasks, AWAITING):
        raise RuntimeError(
            f"{counted} tasks, of which {report['awaiting']} await approval"
        )


def has_none(vault: Vault, state: str) -> bool:
    return not vault.http(f"/tasks?brief=true&page_size=1&state={state}")["tasks"]


def compare(
    name: str, vaults: dict[str, Vault], measure: Callable[[Vault], float]
) -> None:
    contenders = {size: partial(measure, vault) for size, vault in vaults.items()}
    few, many = medians(ROUNDS, contenders).values()
    figure = f"{few * 1000:.1f} ms, {many * 1000:.1f} ms: {many / few:.2f} times"
    row(name, figure, "at most 2 times", many <= 2 * few)


def first_page(browser: Any, vaults: dict[str, Vault]) -> None:
    def ask(vault: Vault, *paths: str) -> float:
        return seconds(lambda: [vault.http(path) for path in paths])

    def draw(vault: Vault) -> float:
        drawn: float = visit(browser, vault, "/", "seen.drawn")
        # Its verdict must not run on into the next measurement.
        until(lambda: browser.find_elements("css selector", "#verdict .good"))
        return drawn / 1000

    sizes = " and ".join(vaults)
    # The gateway keeps a verdict for a minute, so only the first shows its cost.
    verdicts = [ask(vault, "/report?verify=true") for vault in vaults.values()]
    for vault in vaults.values():
        sign_in(browser, vault)
    compare(
        f"First page's API calls, with {sizes} tasks",
        vaults,
        lambda vault: ask(vault, "/whoami", "/report"),
    )
    compare(f"First page until it is drawn, with {sizes} tasks", vaults, draw)
    row(
        f"Its verdict, which comes after, with {sizes} tasks in the night",
        ", ".join(f"{took * 1000:.0f} ms" for took in verdicts),
    )


def live_commits(browser: Any, vault: Vault) -> None:
    write_chore(vault, "slow", ["sleep 3", *["sleep 0.2"] * LIVE_STEPS])
    task_id = submit(vault, {"task": "take your time", "chore": "slow"})
    seen = visit(browser, vault, f"/task/{task_id}", "seen.sealed && seen")
    delays = [
        shown - signed for signed, shown in seen["commits"] if signed > seen["opened"]
    ]
    p95 = statistics.quantiles(delays, n=20)[-1]
    row(
        f"From a commit's signed time to its row on an open page, {len(delays)} commits",
        f"median {statistics.median(delays):.0f} ms, p95 {p95:.0f} ms",
        "within 250 ms",
        p95 <= 250,
    )


def main(many: int = 10_000, few: int = 100) -> None:
    if not AWAITING <= few < many:
        sys.exit(f"FEW_TASKS must be at least {AWAITING}, and less than MANY_TASKS")
    heading("The web page")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        vaults = {}
        for tasks in (few, many):
            vault = Vault(Path(tempfile.mkdtemp(dir=scratch)), "bubblewrap")
            vaults[f"{tasks:,}"] = stack.enter_context(vault.up())
            fill(vault, tasks, scratch)
        browser = stack.enter_context(chromium())
        first_page(browser, vaults)
        live_commits(browser, vault)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
