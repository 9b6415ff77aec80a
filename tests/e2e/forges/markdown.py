"""Finds the parts of posted text that act: mentions, images and quick actions."""

import html
import re

FENCE = re.compile(
    r"^ {0,3}(?:(`{3,})(?!`)[^`\n]*|(~{3,})(?!~).*)\n"
    r"(?s:.*?)(?:^ {0,3}(?:\1`*|\2~*)[ \t]*$|\Z)",
    re.M,
)
# Whichever starts first wins: an escaped backtick opens no code span.
INLINE = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?P<ticks>`++)(?:(?:(?!\n[ \t]*\n).)+?(?<!`)(?P=ticks)(?!`))?"
    r"|<!--.*?-->",
    re.S,
)
MENTION = re.compile(r"(?<![A-Za-z0-9_/])@[A-Za-z0-9][\w/-]*", re.A)
IMAGE = re.compile(
    r"!\[[^\]]*\]\(\s*<?(?:https?:)?//[^)]*\)"
    r"|<(?:img|source|video)\b[^>]*//[^>]*>"
    r"|!\[(?:[^\]]*\]\[)?([^\]]+)\](?=(?s:.*)^ {0,3}\[\1\]:)",
    re.I | re.M,
)
QUICK_ACTION = re.compile(r"^/([a-z_]+)(?:[ \t][^\n]*)?(?:\n|\Z)", re.I | re.M)


def effects(text):
    """Describes whom the text notifies, and what a reader's browser would fetch."""
    prose = FENCE.sub("\n", re.sub(r"\r\n?", "\n", text))
    prose = INLINE.sub(lambda m: f"&#{ord(m[1])};" if m[1] else " ", prose)
    # Mentions are matched in rendered text, so neither \@ nor &#64; hides one.
    return [f"mention of {name}" for name in MENTION.findall(html.unescape(prose))] + [
        f"remote image {image[0]}" for image in IMAGE.finditer(prose)
    ]


def extract_quick_actions(text):
    """Returns what GitLab would save, and the commands that it would run.

    Releases disagree on which code blocks are exempt, so here none is.
    """
    text = text.replace("\r", "")
    commands = [name.lower() for name in QUICK_ACTION.findall(text)]
    return QUICK_ACTION.sub("", text).rstrip(), commands
