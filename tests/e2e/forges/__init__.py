"""Three forges behind one driver: strict stand-ins for two, and a real Gitea.

with GitHub(directory) as forge:
    repo = forge.create("acme/app", {"a.py": "x = 1\\n"})
    repo.commit("topic", {"a.py": "x = 2\\n"})
    pull = repo.open_pull("topic")
"""

from .gitea import Gitea
from .github import GitHub
from .gitlab import GitLab

__all__ = ["GitHub", "GitLab", "Gitea"]
