"""What is where in a sandbox."""

from pathlib import Path

REPO = Path("/repo")
RECIPE = Path("/input/recipe.json")

ENV = Path("/env")
TOOLCHAIN = ENV / "toolchain"
# The recipe, without its credentials. It is the last file that an install writes.
INSTALLED = ENV / "recipe.json"
# What the conda packages' activation sets, for these tools and for bash.
ACTIVATION = ENV / "activation.json"
ACTIVATION_SCRIPT = ENV / "activation.sh"
