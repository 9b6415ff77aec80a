"""Installs a project's packages into /env, and the project itself into each workspace."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from sandbox.ecosystems.building import Context, Needs, SetupError
from sandbox.ecosystems.python.setup import from_conda
from sandbox.ecosystems.python.setup.places import Places

_UV = ("uv", "--no-config", "--color=never", "--no-progress")
_MAX_SCRIPT = 1 << 16
# A workspace has no tags, so tools that take a version from Git are told one.
_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)
_RELEASE_HEADING = re.compile(
    r"(?im)^[#* \[]*(?:version |release |v)?(\d+\.\d+\.\d+)\b"
)
_BUILD_HINT = (
    "Builds run with no network. The setting `packages` can add a library, a compiler or "
    'another Python from conda, as in `packages = ["libpq", "python=3.11"]`.'
)


def _search_paths(context: Context) -> dict[str, str]:
    """So that the image's compiler finds the libraries that came from conda."""
    prefix = context.toolchain
    return {
        "CPATH": f"{prefix}/include",
        "LIBRARY_PATH": f"{prefix}/lib",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }


def install(needs: Needs, context: Context) -> None:
    places, base = Places(context.store), context.toolchain / "bin/python3"
    python = places.shared_venv / "bin/python"
    # What conda has installed is seen too, so the setting `packages` can add a library.
    flags = ("--no-project", "--system-site-packages", "--python", base)
    context.run(*_UV, "venv", "--quiet", *flags, places.shared_venv)
    from_conda.copy_scripts(context, places.shared_venv)

    def uv_install(*arguments: str | Path) -> None:
        context.run(
            *(
                *_UV,
                "pip",
                "install",
                "--python",
                python,
                "--no-index",
                "--link-mode=copy",
            ),
            *("--find-links", places.downloads, "--find-links", places.build_wheels),
            *arguments,
            variables=_search_paths(context),
            hint=_BUILD_HINT,
        )

    uv_install("--no-deps", "--requirement", places.requirements)
    builds = {
        places.build_tools(x["build"]): x["build"] for x in needs.options["local"]
    }
    for folder, build in builds.items():
        if build:
            uv_install("--quiet", "--target", folder, "--", *build)
    shutil.rmtree(places.downloads)
    # Nothing can be written here later. A file that will not compile is some test's data.
    script = (
        "import compileall, re, sys\n"
        "for x in sys.argv[1:]: compileall.compile_dir(x, quiet=2, rx=re.compile('/tests?/'))"
    )
    library = {path.resolve() for path in context.toolchain.glob("lib/python3.*")}
    context.run(base, "-I", "-W", "ignore", "-c", script, context.store, *library)


def _link_venv(source: Path, target: Path, places: Places) -> None:
    """Packages and large programs become links. The rest is copied, with the new path."""
    target.mkdir(parents=True)
    old, new = bytes(places.shared_venv), bytes(places.venv)
    is_site = source.name == "site-packages" or source.suffix == ".dist-info"
    for entry in os.scandir(source):
        path, copy = Path(entry.path), target / entry.name
        if entry.is_symlink():
            copy.symlink_to(os.readlink(path))
        elif entry.is_dir():
            # uv does not see a package whose metadata folder is a link.
            is_linked = (
                path.suffix != ".dist-info" if is_site else source == places.shared_venv
            )
            if is_linked and (is_site or entry.name not in ("bin", "lib")):
                copy.symlink_to(path)
            else:
                _link_venv(path, copy, places)
        elif is_site or entry.stat().st_size > _MAX_SCRIPT:
            copy.symlink_to(path)
        else:
            data = path.read_bytes()
            copy.write_bytes(data if b"\0" in data else data.replace(old, new))
            copy.chmod(entry.stat().st_mode | 0o200)


def _latest_release(folder: Path) -> str:
    """If none is known, one that satisfies every lower bound."""
    for path in sorted(folder.iterdir()):
        is_log = re.match(r"(?i)change(log|s)|history|news|release", path.name)
        if is_log and path.is_file():
            with path.open(errors="replace") as file:
                if found := _RELEASE_HEADING.search(file.read(1 << 16)):
                    return found[1]
    return "9999.0.0"


def version_variables(folder: Path) -> dict[str, str]:
    return dict.fromkeys(_VERSION_VARIABLES, _latest_release(folder))


def _install_editable(local: dict[str, Any], places: Places, context: Context) -> None:
    folder, tools = context.folder / local["folder"], places.build_tools(local["build"])
    variables = _search_paths(context) | {
        "PYTHONPATH": str(tools),
        "PATH": f"{tools}/bin:{context.variables['PATH']}",
        **version_variables(folder),
    }
    context.run(
        *(*_UV, "pip", "install", "--quiet", "--python", places.venv / "bin/python"),
        *("--no-index", "--no-deps", "--no-sources", "--no-build-isolation"),
        *("--editable", folder),
        variables=variables,
        hint=_BUILD_HINT,
    )


def prepare(needs: Needs, context: Context) -> None:
    places = Places(context.store)
    shutil.rmtree(places.venv, ignore_errors=True)
    _link_venv(places.shared_venv, places.venv, places)
    is_installed = any(x["folder"] == "." for x in needs.options["local"])
    on_path = [] if is_installed else [context.folder / "src"]
    for local in needs.options["local"]:
        folder = context.folder / local["folder"]
        try:
            if folder.is_dir():
                _install_editable(local, places, context)
        except SetupError:
            if not local["may_fail"]:
                raise
            context.log(
                f"{folder} does not build as a package, so it is put on the path."
            )
            on_path += [folder / "src", folder]
    for site in places.venv.glob("lib/python*/site-packages"):
        lines = (f"{path}\n" for path in on_path if path.is_dir())
        (site / "_project.pth").write_text("".join(lines))
