"""One small file in each further format, with one affected package at the marked line."""

from audit_lock_files import MARK
from audit_samples import advisory

# As text, or as SemVer, each version in the files would be past its fix or have no order.
RECORDS = [
    advisory("Maven", "Maven", "org.acme:pad", "introduced=1.9 fixed=1.9.0.sp1"),
    advisory("RubyGems", "RubyGems", "pad", "introduced=0 fixed=1.9.0.1"),
    advisory("Packagist", "Packagist", "acme/pad", "introduced=0 fixed=1.9.0-p1"),
    advisory("NuGet", "NuGet", "Acme.Pad", "introduced=0 fixed=1.9.0.10"),
    advisory("Hex", "Hex", "pad", "introduced=0 fixed=1.10.0"),
    advisory("Pub", "Pub", "pad", "introduced=0 fixed=1.10.0"),
    advisory("CRAN", "CRAN", "pad", "introduced=0 fixed=1.9-10"),
    advisory("ConanCenter", "ConanCenter", "pad", "introduced=0 fixed=1.10"),
    advisory("Hackage", "Hackage", "acme-pad", "introduced=0 fixed=1.9.0.10"),
    advisory("PyPI", "PyPI", "pad", "introduced=0 fixed=1.10"),
    advisory("npm", "npm", "pad", "introduced=0 fixed=1.10.0"),
]

_MARKED = {
    "Maven/pom.xml": """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://example.org/POM"><!-- café -->
 <parent><groupId>org.app</groupId><artifactId>top</artifactId><version>1</version>
  <relativePath>../../../../../../etc/shadow</relativePath></parent>
 <artifactId>app</artifactId>
 <dependencies>
  <dependency><groupId>org.app</groupId><artifactId>top</artifactId>
   <version>${project.version}</version></dependency>
  <dependency><groupId>org.acme</groupId>
   <artifactId>pad</artifactId> <--
  </dependency>
 </dependencies>
</project>
""",
    "Maven/gradle.lockfile": """\
# Generated.
org.acme:pad:1.9.1=runtimeClasspath
org.acme:pad:1.9=testRuntimeClasspath <--
empty=
""",
    "Maven/gradle/verification-metadata.xml": """\
<?xml version="1.0" encoding="UTF-16"?>
<verification-metadata xmlns="http://example.org/v" xmlns:x="http://example.org/x">
 <components>
  <component group="org.acme" name="pad" version="1.9.0.RELEASE" x:version="9"/> <--
 </components>
</verification-metadata>
""",
    "RubyGems/Gemfile.lock": """\
PATH
  remote: .
  specs:
    app (1.0)

GEM
  remote: https://gems.example.org/
  specs:
    check (1.0)
      pad (>= 1)
    pad (1.9.0.rc1-x86_64-linux) <--

DEPENDENCIES
  app!
  check
""",
    "Packagist/composer.lock": """\
{"packages": [], "packages-dev": [
 {"name": "acme/check", "version": "1.0.0", "require": {"acme/pad": "^1"}},
 {
  "name": "acme/pad", <--
  "version": "v1.9.0", "autoload": {"psr-4": {"Acme\\\\Padding\\\\": "src"}}
 }
]}
""",
    "NuGet/packages.lock.json": """\
{"version": 1, "dependencies": {
 "net6.0": {"Acme.Pad": {"type": "Direct", "resolved": "2.0.0"}},
 "net8.0": {
  "lib": {"type": "Project"},
  "Check": {"type": "Direct", "resolved": "1.0.0", "dependencies": {"Acme.Pad": "1"}},
  "acme.pad": { <--
   "type": "Transitive", "resolved": "1.9.0.9"}}
}}
""",
    "NuGet/old/packages.config": """\
<?xml version="1.0" encoding="utf-16"?>
<packages>
 <package id="Acme.Pad" version="1.9.0.9" /> <--
</packages>
""",
    "NuGet/bin/App.deps.json": """\
{"libraries": {
 "App/1.0.0": {"type": "project"},
 "Acme.Pad/1.9.0.9": {"type": "package"} <--
}}
""",
    "Hex/mix.lock": """\
%{"check": {:hex, :check, "1.0.0", "aa", [:mix], [{:padding, "~> 1", [hex: :pad]}], "hexpm"},
  "padding": {:hex, :pad, "1.9.0", "aa", [:mix], [], "hexpm"}, <--
}
""",
    "Pub/pubspec.lock": """\
packages:
  flutter: {dependency: direct main, description: flutter, source: sdk, version: "0.0.0"}
  pad: <--
    dependency: transitive
    source: hosted
    version: "1.9.0"
""",
    "CRAN/renv.lock": """\
{"Packages": {
 "pad": {"Package": "pad", "Version": "1.9-9", "Repository": "RSPM"} <--
}}
""",
    "ConanCenter/conan.lock": """\
{"version": "0.5", "requires": ["safe/1.0#aa%1"], "build_requires": [
 "pad/1.9#aa%1" <--
]}
""",
    "ConanCenter/old/conan.lock": """\
{"version": "0.4", "graph_lock": {"nodes": {
 "0": {"path": "conanfile.txt", "requires": ["1"]},
 "1": {"ref": "pad/1.9"} <--
}}}
""",
    "Hackage/cabal.project.freeze": """\
constraints: any.base ==4.18.0.0,
             any.acme-pad ==1.9.0.9, <--
             acme-pad -fast
""",
    "Hackage/stack.yaml.lock": """\
packages:
- completed:
    hackage: acme-pad-1.9.0.9@sha256:aa,1 <--
  original:
    hackage: acme-pad-1.9.0.9
""",
    "PyPI/Pipfile.lock": """\
{"_meta": {}, "default": {"app": {"path": "."}}, "develop": {
 "pad": {"version": "==1.9"} <--
}}
""",
    "PyPI/pdm.lock": """\
[[package]]
name = "pad" <--
version = "1.9"
""",
    "PyPI/pylock.dev.toml": """\
lock-version = "1.0"
[[packages]]
name = "pad" <--
version = "1.9"
marker = "'dev' in dependency_groups"
""",
    "npm/bun.lock": """\
{"lockfileVersion": 1, "packages": {
 "app": ["app@workspace:app"],
 "alias": ["pad@1.9.0", "", {}, "sha512-AA=="], <--
}}
""",
}
FILES = {path: text.replace(MARK, "") for path, text in _MARKED.items()}
FILES["Maven/top/pom.xml"] = """\
<project><groupId>org.app</groupId><artifactId>top</artifactId><version>1</version>
 <properties><pad.version>1.9.0.Final</pad.version></properties>
 <dependencyManagement><dependencies><dependency><groupId>org.acme</groupId>
  <artifactId>pad</artifactId><version>${pad.version}</version><scope>test</scope>
 </dependency></dependencies></dependencyManagement>
</project>
"""
PLACES = sorted(
    (path, text.partition(MARK)[0].count("\n") + 1, path.split("/")[0])
    for path, text in _MARKED.items()
)
GAPS = ["Indirect dependencies, which a pom.xml does not list: Maven/pom.xml"]
# What would make osv-scanner skip everything, if it ran in the repository.
STEERING = {".gitignore": "*"} | {
    f"{record['id']}/osv-scanner.toml": "[[PackageOverrides]]\nignore = true\n"
    for record in RECORDS
}
