"""Why a project or an update could not be checked."""

from sandbox import ToolError
from sandbox.incomplete import Reason


class Unsupported(ToolError):
    """The repository is sound, but uses something that cannot be updated."""


class ForeignSource(Unsupported):
    def __init__(self, path: str, name: str, local: str = "a path outside the project"):
        source = f"Git, a URL or {local}, which a fetch step may not follow"
        super().__init__(f"{path} takes {name} from {source}")


class Conflict(ToolError):
    """No set of versions satisfies every requirement."""


class Unavailable(ToolError):
    """An index did not give what was needed."""


class NotFound(Unavailable):
    """The index answered, and does not have it."""


class PageTooLarge(Unavailable):
    """An index says more about one package than can be read."""


class Refused(Unavailable):
    """A release needs what a fetch step may not do."""


class OutOfTime(ToolError):
    """The step is about to be killed."""


class OutOfResources(ToolError):
    """A program ran out of memory, processes or disk."""


def reason_for(error: ToolError) -> Reason:
    if isinstance(error, Unsupported | Refused):
        return Reason.UNSUPPORTED
    if isinstance(error, OutOfTime | OutOfResources | PageTooLarge):
        return Reason.LIMIT
    return Reason.NO_DATA if isinstance(error, Unavailable) else Reason.UNREADABLE
