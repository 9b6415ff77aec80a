"""npm's packages: package.json, and the lock files of npm, pnpm and Yarn."""

from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.npm import package_json, package_lock, pnpm_lock, yarn_lock


class Npm(Ecosystem):
    title = "npm"
    lock_files = {
        **dict.fromkeys(
            package_lock.NAMES, LockFormat(package_lock.read, "npm update NAME")
        ),
        "pnpm-lock.yaml": LockFormat(pnpm_lock.read, "pnpm update --recursive NAME"),
        "yarn.lock": LockFormat(yarn_lock.read),
    }
    manifests = {"package.json": package_json.read}
    unsupported_files = r"bun\.lockb?|deno\.(lock|jsonc?)|shrinkwrap\.yaml|bower\.json"
    package_folder = "node_modules"

    def normalize(self, name: str) -> str:
        """JSONStream and jsonstream are different packages."""
        return name


ECOSYSTEM = Npm()
