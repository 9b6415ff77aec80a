"""One small file in each format, with one affected package whose line ends in a mark."""

import codecs

from audit_samples import advisory

# The ways in which people's editors and shells save a file.
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "no-final-newline": lambda text: text.rstrip().encode(),
}

RECORDS = [
    advisory("PY-1", "PyPI", "acme-web", "introduced=0 fixed=1.10"),
    advisory("JS-1", "npm", "@acme/pad", "introduced=1.0.0 fixed=1.10.0"),
    advisory("RS-1", "crates.io", "acme_io", "introduced=0.0.0-0 fixed=0.10.0"),
    advisory("GO-1", "Go", "example.org/acme", "introduced=0 fixed=1.10.0"),
]
MARK = " <--"

_MARKED = {
    "pip/requirements.txt": """\
# Served by café.
safe==1.0
Acme_Web[fast]==1.9  # why <--
""",
    "poetry/poetry.lock": """\
[[package]]
name = "safe"
version = "1.0"

[package.dependencies]
name = "*"

[[package]]
name = "Acme.Web" <--
version = "1.9"
""",
    "uv/uv.lock": """\
version = 1

[manifest]
members = ["app"]

[[package]]
name = "app"
source = { editable = "packages/app" }
dependencies = [
    { name = "acme-web" },
]

[[package]]
name = "acme-web" <--
version = "1.9"
source = { registry = "https://index.example.org/simple" }
""",
    "cargo/Cargo.lock": """\
version = 4

[[package]]
name = "acme_io" <--
version = "0.9.0+build.1"
source = "registry+https://example.org/crates.io-index"

[[package]]
name = "app"
version = "0.1.0"
dependencies = ["acme_io"]
""",
    "npm1/package-lock.json": """\
{"lockfileVersion": 1, "name": "has a } and a \\" {",
 /* Edited { by
 hand. */ "dependencies": {  // }
  "safe": {"version": "1.0.0", "requires": {"pad": "npm:@acme/pad@^1"},
   "dependencies": {
    "pad": {"version": "npm:@acme/pad@1.9.0"}, <--
}}}}
""",
    "npm3/package-lock.json": """\
{"lockfileVersion": 3, "packages": {
 "": {"workspaces": ["./packages/*"]},
 "node_modules/app": {"resolved": "packages/app", "link": true},
 "node_modules/@acme/pad": {"version": "1.10.0"},
 "packages/app": {"version": "1.0.0"},
 "packages/app/node_modules/pad": { <--
  "name": "@acme/pad", "version": "1.9.0",
  "resolved": "https://npm.example.org/@acme/pad/-/pad-1.9.0.tgz"
 },
 "packages/app/node_modules/x/node_modules/@acme/pad": {"version": "1.9.0"}
}}
""",
    "pnpm5/pnpm-lock.yaml": """\
lockfileVersion: 5.4
packages:
  /safe_name/1.0.0:
    os: [linux, darwin]
  /@acme/pad/1.9.0_@acme+peer@2.0.0: <--
    resolution: {integrity: sha512-AA==}
""",
    "pnpm6/pnpm-lock.yaml": """\
lockfileVersion: '6.0'
packages:
  /@acme/pad@1.9.0(@acme/peer@2.0.0): <--
    resolution: {integrity: sha512-AA==}
""",
    "pnpm9/pnpm-lock.yaml": """\
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      app: {specifier: 'workspace:*', version: 'link:packages/app'}
  packages/app: {}
packages:
  safe@1.0.0: {}
  '@acme/pad@1.9.0': <--
    resolution: {integrity: sha512-AA==}
snapshots:
  '@acme/pad@1.9.0(safe@1.0.0)': {}
""",
    "yarn1/yarn.lock": """\
# yarn lockfile v1

safe@^1.0.0, safe@~1.0.0:
  version "1.0.0"

"pad@npm:@acme/pad@^1.0.0", "@acme/pad@>= 1 < 2": <--
  version "1.9.0"
  dependencies:
    version "^2.0.0"
""",
    "berry/yarn.lock": """\
__metadata:
  version: 8

"app@workspace:.":
  resolution: "app@workspace:."

"pad@patch:@acme/pad@npm%3A1.9.0#./a.patch": <--
  version: 1.9.0
  resolution: "pad@patch:@acme/pad@npm%3A1.9.0#./a.patch::version=1.9.0&hash=1"
""",
    "go/go.mod": """\
module example.org/app

go 1.22

require (
\texample.org/safe v2.0.0+incompatible
\t"example.org/acme" v1.10.0 // indirect
)

replace example.org/acme => example.org/acme v1.10.0-0.20290101000000-abcdef123456 <--
""",
}
FILES = {path: text.replace(MARK, "") for path, text in _MARKED.items()}
_RULES = {"pip": "PY-1", "poetry": "PY-1", "uv": "PY-1", "cargo": "RS-1", "go": "GO-1"}
PLACES = sorted(
    (
        path,
        text.partition(MARK)[0].count("\n") + 1,
        _RULES.get(path.split("/")[0], "JS-1"),
    )
    for path, text in _MARKED.items()
)
