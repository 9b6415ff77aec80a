"""What builds need beyond what they declare. They would ask for it only as they run."""

import re
from collections.abc import Iterable, Sequence

from sandbox.ecosystems.c.packages import CXX_COMPILER

FOR_RUST = {"maturin", "setuptools-rust"}
# In the manifests of a project that compiles something.
COMPILES = re.compile(
    r"ext[-_]modules|Extension|mesonpy|scikit[-_]build|(?i:cython|cffi)"
)
_CXX_SUFFIXES = (".cc", ".cpp", ".cxx")
_ASKED_LATER = {
    "": ["setuptools", "wheel"],
    "setuptools": ["wheel"],
    "hatchling": ["editables"],
    "pdm": ["editables"],
    "mesonpy": ["ninja", "patchelf"],
    "scikit_build_core": ["cmake", "ninja"],
}


def for_editable(declared: Sequence[str], backend: str) -> list[str]:
    """It is enough for a wheel too."""
    return [*declared, *_ASKED_LATER.get(backend.partition(".")[0], [])]


def compilers(paths: Iterable[str]) -> list[str]:
    """The conda packages for a build of these files. The image has a compiler for C."""
    return [CXX_COMPILER] if any(x.endswith(_CXX_SUFFIXES) for x in paths) else []
