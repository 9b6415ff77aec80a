"""Loads the hooks into a project's Python, and then steps out of its way."""

import os
import sys

if sys.version_info >= (3, 6):  # noqa: UP036
    __import__("agent_vault_hooks")
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]

# This file hides any other of its name.
this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = this
