"""Rates an advisory from its database's label, or else from its CVSS vector."""

# The gravest first.
LEVELS = ("critical", "high", "medium", "low", "info")

_BASE_4 = ("CVSS", "AV", "AC", "AT", "PR", "UI", "VC", "VI", "VA", "SC", "SI", "SA")


def _from_vector(vector: str) -> str:
    """Empty if this is no CVSS vector."""
    # Imported here, since an audit that rates no vector can do without it.
    from cvss import CVSS2, CVSS3, CVSS4, CVSSError

    # NVD put those of version 2 in brackets.
    vector = vector.strip("()/ ").removeprefix("CVSS:2.0/")
    if vector.startswith("AV:") and "/AT:" in vector:
        vector = f"CVSS:4.0/{vector}"
    version = {"CVSS:3": CVSS3, "CVSS:4": CVSS4}.get(vector[:6], CVSS2)
    try:
        if version is CVSS4:
            # Version 4 has one score, which threat and environmental metrics move.
            parts = vector.split("/")
            vector = "/".join(x for x in parts if x.partition(":")[0] in _BASE_4)
        level = version(vector).severities()[0].lower()
    except CVSSError:
        return ""
    return "info" if level == "none" else level


def rate(labels: list[str], vectors: list[str]) -> str:
    """The gravest level from the most reliable kind of source that there is, or ""."""
    for levels in (
        {label.lower().replace("moderate", "medium") for label in labels},
        {_from_vector(x) for x in vectors if x.startswith(("CVSS:3", "CVSS:4"))},
        {_from_vector(vector) for vector in vectors},
    ):
        if known := [level for level in LEVELS if level in levels]:
            return known[0]
    return ""
