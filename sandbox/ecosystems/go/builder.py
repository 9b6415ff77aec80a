"""Sets Go modules up with the go command: a module cache and a warm build cache."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from sandbox.ecosystems.building import Builder, Context, Needs, Project, Tree
from sandbox.ecosystems.go import modules
from sandbox.ecosystems.go.proxy import Proxy
from sandbox.ecosystems.relay import proxy_variables, relay

# The packages that most tests need, directly or through these.
_WARM_UP = """package warm

import (
	_ "database/sql"
	_ "encoding/json"
	_ "net/http/httptest"
	_ "os/exec"
	"testing"
	_ "text/template"
)

func TestNothing(*testing.T) {}
"""


class _Proxy(Proxy):
    setting = "the Go module proxy"


def _build_cache() -> Path:
    return Path.home() / ".cache/go-build"


def _turn_telemetry_off() -> None:
    """No variable does. Even its local mode leaves a process running."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    (folder / "go/telemetry").mkdir(parents=True, exist_ok=True)
    (folder / "go/telemetry/mode").write_text("off")


class GoBuilder(Builder):
    source_suffixes = (".go",)

    def find(self, tree: Tree) -> list[Project]:
        return modules.find(tree)

    def variables(self, needs: Needs, toolchain: Path, store: Path) -> dict[str, str]:
        variables = {
            "GOTOOLCHAIN": "local",
            "GOPROXY": "off",
            "GOSUMDB": "off",
            "GOVCS": "*:off",
            "GOMODCACHE": str(store / "modules"),
            "GOCACHE": str(_build_cache()),
            # Stamping a version would write to the module cache.
            "GOFLAGS": "-buildvcs=false",
        }
        # Without cgo there is no -race, and os/user reads /etc/passwd, which is a block.
        if "gxx" in needs.toolchains or shutil.which("gcc"):
            variables |= {"CGO_ENABLED": "1", "CC": "gcc", "CXX": "g++"}
        return variables

    def fetch(self, needs: Needs, context: Context) -> None:
        (context.store / "modules").mkdir(exist_ok=True)
        if not needs.source:
            return
        _turn_telemetry_off()
        with relay(_Proxy, context.source_url) as server:
            # Read-only folders could not be evicted. The mount protects them.
            online = {"GOPROXY": server.url, "GOFLAGS": "-modcacherw"}
            for root in needs.options["roots"]:
                self._download(root, online | proxy_variables(server), context)

    def _download(self, root: str, variables: dict[str, str], context: Context) -> None:
        folder = context.folder / root
        name = "go.work.sum" if (folder / "go.work").exists() else "go.sum"
        has_sums = (folder / name).exists()
        # Only with "all" are the missing sums written.
        which = ["all"] if name == "go.sum" and not has_sums else []
        context.run(
            *("go", "mod", "download", *which),
            cwd=folder,
            variables=variables,
            hint="The Go module proxy must have every module that go.mod requires, with "
            "the content that go.sum names. To use another, run `agent-vault repo add` again.",
        )
        if not has_sums and (folder / name).exists():
            (context.store / "sums" / root).mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, context.store / "sums" / root)

    def install(self, needs: Needs, context: Context) -> None:
        _turn_telemetry_off()
        with TemporaryDirectory() as name:
            Path(name, "go.mod").write_text("module warm\n")
            Path(name, "warm_test.go").write_text(_WARM_UP)
            cache = {"GOCACHE": str(context.store / "build")}
            context.run("go", "test", "-count=1", cwd=Path(name), variables=cache)

    def prepare(self, needs: Needs, context: Context) -> None:
        _turn_telemetry_off()
        # A copy, because the go command touches each entry that it uses.
        _build_cache().mkdir(parents=True, exist_ok=True)
        context.run("cp", "-RT", context.store / "build", _build_cache())
        for made in (context.store / "sums").rglob("go*.sum"):
            place = context.folder / made.relative_to(context.store / "sums")
            if place.parent.is_dir() and not os.path.lexists(place):
                shutil.copyfile(made, place)


BUILDER = GoBuilder()
