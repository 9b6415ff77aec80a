"""A lock file keeps what the manager here would have written differently."""

from sandbox.ecosystems.npm.update.pnpm_file import PnpmLock
from sandbox.ecosystems.npm.update.yarn_file import YarnLock

OURS, MIRROR = "https://ours.invalid/npm", "http://127.0.0.1:1"
FROM_GIT = '\n"git@a/git":\n  version "1.0.0"\n  resolved "https://git.invalid/a#1"\n'


def test_yarn_1_keeps_addresses_and_what_comes_from_git():
    def lock(registry, version, with_git):
        text = "# yarn lockfile v1\n\n"
        for name, own in (("a", version), ("b", "1.0.0")):
            text += f'\n{name}@^{own}:\n  version "{own}"\n'
            text += f'  resolved "{registry}/{name}/-/{name}-{own}.tgz#1"\n'
        return text + f"  dependencies:\n    git a/git\n{FROM_GIT}" * with_git

    own = YarnLock("", lock(OURS, "1.0.0", True))
    assert own.without_foreign(own.text) == lock(OURS, "1.0.0", False)
    base, bumped = (YarnLock("", lock(MIRROR, x, False)) for x in ("1.0.0", "2.0.0"))
    assert own.updated(base, bumped) == lock(OURS, "2.0.0", True)


def test_a_long_key_of_a_later_yarn_is_read_and_written():
    def lock(count):
        key = ", ".join(f"a@npm:^1.{n:03}" for n in range(count))
        heading = f'? "{key}"\n:' if len(key) > 1022 else f'"{key}":'
        entry = '  version: 1.9.0\n  resolution: "a@npm:1.9.0"\n'
        return f"# Made by Yarn.\n\n__metadata:\n  version: 8\n\n{heading}\n{entry}"

    own = YarnLock("", lock(100))
    assert own.versions == {("a", "1.9.0")}
    for count in (99, 2):
        assert own.without({f"a@npm:^1.{n:03}" for n in range(count, 100)}) == lock(
            count
        )


def test_pnpm_keeps_addresses_and_the_work_of_hooks():
    def lock(version, is_own):
        def resolution(name, version):
            tarball = f", tarball: {OURS}/{name}/-/{name}-{version}.tgz" * is_own
            return f"\n  {name}@{version}:\n    resolution: {{integrity: sha512-a{tarball}}}\n"

        added = "\n    dependencies:\n      hooked: 1.0.0\n\n  hooked@1.0.0: {}"
        return (
            "---\nlockfileVersion: '9.0'\n\n---\n" * is_own
            + "lockfileVersion: '9.0'\n"
            + "\npnpmfileChecksum: abc\n" * is_own
            + "\nimporters:\n\n  .:\n    dependencies:\n"
            + f"      a:\n        specifier: ^{version}\n        version: {version}\n"
            + "      b:\n        specifier: ^1.0.0\n        version: 1.0.0\n\npackages:\n"
            + resolution("a", version)
            + resolution("b", "1.0.0")
            + "    deprecated: since\n" * (not is_own and version != "1.0.0")
            + resolution("hooked", "1.0.0") * is_own
            + f"\nsnapshots:\n\n  a@{version}: {{}}\n"
            + f"\n  b@1.0.0:{added if is_own else ' {}'}\n"
        )

    base, bumped = (PnpmLock("", lock(x, False)) for x in ("1.0.0", "2.0.0"))
    assert PnpmLock("", lock("1.0.0", True)).updated(base, bumped) == lock(
        "2.0.0", True
    )
