"""Three forges behind one driver: strict stand-ins for two, and a real Gitea.

with GitHub(directory) as forge:
    repo = forge.create("acme/app", {"a.py": "x = 1\\n"})
    repo.commit("topic", {"a.py": "x = 2\\n"})
    pull = repo.open_pull("topic")
"""

from sandbox.gitea import Gitea
from sandbox.github import GitHub
from sandbox.gitlab import GitLab

__all__ = ["GitHub", "GitLab", "Gitea"]
