import os
import shutil
from pathlib import Path

import pytest
from cluster import Cluster
from environment_volumes import remove_environments
from forges import Gitea, GitHub, GitLab
from harness import Vault, has_docker, need
from model_sdks import Sdks
from scripted_model import ScriptedModel
from upstream import Upstream

BACKENDS = ("docker", "bubblewrap")

# In a parallel run these start first, longest first, so that none is left running alone.
LONGEST = (
    *("coding_agents", "agent_relay", "agent_runs"),
    *("environments_node_go", "environments_native", "environments", "repo_add"),
    *("kubernetes", "compose", "package", "forges", "scale_out", "night", "mcp"),
    *("own_agent", "policy", "ordinary_work", "web", "hostile_model", "drop"),
    "long_task",
)
# Its step reaches a CPU limit only if it can get more of a core than that limit.
QUIET = ("test_a_profile_sets_the_sizes_for_its_chore",)


def pytest_collection_modifyitems(items):
    def rank(item):
        name = item.path.stem.removeprefix("test_")
        if item.path.parent != Path(__file__).parent:
            return len(LONGEST) + 1  # The unit tests are short, and fill the end.
        return LONGEST.index(name) if name in LONGEST else len(LONGEST)

    if "PYTEST_XDIST_WORKER" in os.environ:
        items.sort(key=rank)
    for item in items:
        if item.originalname in QUIET:
            item.add_marker(pytest.mark.quiet)


def usable(backend):
    need(backend != "docker" or has_docker(), "Docker")
    return backend


@pytest.fixture(scope="session", autouse=True)
def no_environment_left(tmp_path_factory):
    """An executor keeps its environments outside its home, and when it stops."""
    yield
    for depth in (1, 2, 3):
        pattern = "*/" * depth + "executor/environments.json"
        for index in tmp_path_factory.getbasetemp().glob(pattern):
            remove_environments(index.parents[1])


@pytest.fixture(params=BACKENDS)
def backend(request):
    return usable(request.param)


@pytest.fixture
def new_vault(tmp_path_factory):
    """Makes vaults that are not up yet, and stops them afterwards."""
    made = []

    def make(**settings):
        made.append(Vault(tmp_path_factory.mktemp("vault"), **settings))
        return made[-1]

    yield make
    for vault in made:
        vault.down()


@pytest.fixture
def cluster(tmp_path_factory):
    """Keys and certificates, with no service running yet."""
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    yield made
    made.down()


def shared_vault(directory, policy=None, **settings):
    vault = Vault(directory, **settings)
    if policy:
        vault.write("policy.toml", policy)
    yield vault.up()
    try:
        # Whatever the tests did, the record of it must hold.
        vault.run("verify")
    finally:
        vault.down()


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    """Running, on the back end that this host gets by default."""
    yield from shared_vault(tmp_path_factory.mktemp("vault"))


@pytest.fixture(scope="module", params=BACKENDS)
def sandbox(request, tmp_path_factory):
    """Running, once on each back end."""
    yield from shared_vault(
        tmp_path_factory.mktemp("vault"), sandbox=usable(request.param)
    )


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
    assert server.violations == []


@pytest.fixture(scope="module")
def sdks():
    with Sdks() as running:
        yield running


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    with Upstream(tmp_path_factory.mktemp("upstream")) as server:
        yield server


@pytest.fixture(scope="module", params=BACKENDS)
def proxied(request, tmp_path_factory, upstream):
    """Running on each back end, with `exec` granted the upstream's profile."""
    policy = upstream.policy() + '[[grants]]\nchore = "exec"\nany_step = ["work"]\n'
    yield from shared_vault(
        tmp_path_factory.mktemp("vault"), policy, sandbox=usable(request.param)
    )


@pytest.fixture(scope="module")
def quick_vault(tmp_path_factory):
    """Running on bubblewrap, for tests that are not about the sandbox."""
    yield from shared_vault(tmp_path_factory.mktemp("vault"), sandbox="bubblewrap")


@pytest.fixture
def gateway(quick_vault):
    """The same, with nothing in gateway.toml yet."""
    quick_vault.write("gateway.toml", "")
    return quick_vault


@pytest.fixture(
    scope="module",
    params=[GitHub, GitLab, Gitea],
    ids=lambda kind: kind.__name__.lower(),
)
def any_forge(request, tmp_path_factory):
    need(request.param is not Gitea or shutil.which("gitea"), "gitea")
    with request.param(tmp_path_factory.mktemp("forge")) as forge:
        yield forge
    assert getattr(forge, "violations", []) == []


@pytest.fixture(params=[GitHub, GitLab], ids=lambda kind: kind.__name__.lower())
def stand_in(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("forge")) as forge:
        yield forge
    assert forge.violations == []
