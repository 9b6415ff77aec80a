"""The Python that chores share. It runs inside the sandbox image."""


class ToolError(Exception):
    """A failure whose message is all that the agent needs."""


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
