"""The tools that ship in the sandbox image. lib/catalog/tools defines each one."""


class ToolError(Exception):
    """A failure whose message is all that the agent needs."""


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
