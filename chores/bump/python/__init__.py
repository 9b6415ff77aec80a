"""Python projects: requirements files, pyproject.toml and its lock files."""
