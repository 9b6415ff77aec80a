"""The docs chore: a repository goes in, and a patch comes out unless it is current."""

import ctypes
import ctypes.util
import html
import random
import re

import pytest
from repos import new_repo

from chores.docs import markdown
from chores.docs.prose import prose
from sandbox.tests.git_helpers import commit, git

SPEC = """\
openapi: 3.1.0
info: {title: Cups, version: '1'}
paths:
  /cups:
    get:
      summary: List the cups
      responses:
        200: {$ref: 'https://specs.invalid/cups.yaml'}
"""


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path, {"openapi.yaml": SPEC})
    return tmp_path


def regenerate(vault, repo):
    task = vault.json("submit", "update the API docs", "--repo", repo, "--wait")
    assert (task["chore"], task["blocks"]) == ("docs", [])
    return task


def test_a_reference_is_proposed_and_once_applied_is_current(vault, repo):
    task = regenerate(vault, repo)
    assert task["state"] == "awaiting_approval"
    assert (
        "https://specs.invalid/cups.yaml: a remote $ref is never fetched"
        in task["proposal"]["skipped"]
    )
    git(repo, "apply", stdin=task["proposal"]["patch"].encode())
    assert "### `GET /cups`" in (repo / "docs/api-reference.md").read_text()

    commit(repo, {})
    task = regenerate(vault, repo)
    assert (task["state"], task["proposal"]["patch"]) == ("done", "")
    assert "is current" in task["proposal"]["summary"]


def test_the_operators_generator_runs_after_the_set_up(vault, repo):
    vault.write(
        "gateway.toml",
        f"""
        [[repos]]
        url = "{repo}"
        settings = {{ setup = "echo made >tool", docs = {{ command = "cp tool out.md" }} }}
        """,
    )
    git(repo, "apply", stdin=regenerate(vault, repo)["proposal"]["patch"].encode())
    assert (repo / "out.md").read_text() == "made\n"
    assert not (repo / "tool").exists()


@pytest.mark.parametrize(
    ("words", "chore"),
    [
        ("update the API docs", "docs"),
        ("update our dependencies", "bump"),
        ("check the dependencies for CVEs", "audit"),
        ("update the README", "general"),
    ],
)
def test_a_tasks_words_choose_its_chore(vault, tmp_path, words, chore):
    task_id = vault.json("submit", words, "--repo", new_repo(tmp_path))["task_id"]
    vault.run("cancel", task_id, code=None)
    assert vault.json("status", task_id)["chore"] == chore


@pytest.fixture(scope="module")
def render():
    """GitHub's own renderer, which the programs link to. It lets raw HTML through."""
    cmark = ctypes.CDLL(ctypes.util.find_library("cmark-gfm"))
    extensions = ctypes.CDLL(ctypes.util.find_library("cmark-gfm-extensions"))
    extensions.cmark_gfm_core_extensions_ensure_registered()
    for name in ("parser_new", "find_syntax_extension", "parser_finish"):
        getattr(cmark, f"cmark_{name}").restype = ctypes.c_void_p
    cmark.cmark_render_html.restype = ctypes.c_char_p
    unsafe, pointer = 1 << 17, ctypes.c_void_p

    def to_html(text):
        parser, data = pointer(cmark.cmark_parser_new(unsafe)), text.encode()
        for name in (b"table", b"strikethrough", b"autolink"):
            extension = pointer(cmark.cmark_find_syntax_extension(name))
            cmark.cmark_parser_attach_syntax_extension(parser, extension)
        cmark.cmark_parser_feed(parser, data, ctypes.c_size_t(len(data)))
        document = pointer(cmark.cmark_parser_finish(parser))
        return cmark.cmark_render_html(document, unsafe, None).decode()

    return to_html


PIECES = ["\n", "\n", "\n\n", " ", "    ", "\t", "- ", "> ", "1. ", "# ", ": "]
PIECES += ["`", "``", "```", "~~~", "\\", "|", "|-|-|", "---", "===", "a", "*", '"']
PIECES += ["<", ">", "<!--", "-->", "<x>", "<script>", "<b>", "</b>", "<p>", "</p>"]
PIECES += ["<br>", "<li>", "<table>", "</table>", "https://a.invalid/"]
PIECES += ["[a]", "[", "](", ")", "]"]
MARKDOWN_TAGS = "p b br a em strong code pre ul ol li blockquote hr del h2 table"
MARKDOWN_TAGS += " thead tbody tr th td"


def test_no_text_of_a_spec_adds_html_or_reaches_past_its_place(render):
    rng = random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 12)))
        said = markdown.sentences(prose(text), "More.")
        row = markdown.table("ABC", [(said, markdown.code(text), "End")])
        page = render(f"{said}\n\n{markdown.escape(text)}\n\n{row}\n\n## Next\n\n[a]")
        assert set(re.findall(r"</?([^\s>]*)", page)) <= {*MARKDOWN_TAGS.split()}, text
        assert "<td>End</td>" in page and page.count("<h2>") == 1, text
        assert page.endswith("<h2>Next</h2>\n<p>[a]</p>\n"), text


@pytest.mark.parametrize("pattern", [r"^(a|b)\|\\|c$", "`a``", "<b>*a*&amp;", "a\\"])
def test_a_pattern_in_a_table_reads_as_it_was_written(render, pattern):
    page = render(markdown.table("A", [[markdown.code(pattern)]]))
    assert html.unescape(re.search("<code>(.*)</code>", page)[1]) == pattern


@pytest.mark.parametrize(
    ("description", "shown"),
    [
        ("Send <token> to `<host>`", "Send &lt;token&gt; to <code>&lt;host&gt;</code>"),
        ("<p>A <b>big</b> cup</p><ul><li>One</li></ul>", "cup</p>\n<ul>\n<li>One</li>"),
        ("[Cups][c]\n\n[c]: https://a.invalid", '<a href="https://a.invalid">Cups</a>'),
        ("Cups\n====\nMore", "<p><strong>Cups</strong></p>"),
        ("Run:\n\n    a <b", "<pre><code>a &lt;b\n</code></pre>"),
    ],
)
def test_a_description_keeps_its_meaning(render, description, shown):
    assert shown in render(prose(description))
