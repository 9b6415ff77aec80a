"""Finds Python's imports. Only an installed package says what its modules are."""

import re
import sys
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from sandbox.ecosystems.imports import Imports

_STATEMENT = re.compile(
    r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|#.*'''
    r"|^[ \t]*+(?:from +(\w[\w.]*) +)?import +(\([^)]{0,5000}\)|[\w., ]+)",
    re.MULTILINE,
)
# Much-used packages whose modules have other names.
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "djangorestframework-simplejwt": "rest_framework_simplejwt",
    "dnspython": "dns",
    "gitpython": "git",
    "grpcio": "grpc",
    "mysqlclient": "MySQLdb",
    "opencv-python": "cv2",
    "pillow": "PIL",
    "protobuf": "google.protobuf",
    "pycrypto": "Crypto",
    "pycryptodome": "Crypto",
    "pycryptodomex": "Cryptodome",
    "pyjwt": "jwt",
    "pynacl": "nacl",
    "pyopenssl": "OpenSSL",
    "pysaml2": "saml2",
    "pyyaml": "yaml",
    "pyzmq": "zmq",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "setuptools": "pkg_resources",
    "websocket-client": "websocket",
}


def _find(text: str) -> Iterator[tuple[str, int]]:
    for found in _STATEMENT.finditer(text):
        parent = f"{found[1]}." if found[1] else ""
        for name in re.findall(r"(?:^|[,(])\s*([\w.]+)", found[2] or ""):
            yield parent + name, found.start()
    for found in re.finditer(r"(?m)^from +(\w[\w.]*) +import +\*", text):
        yield found[1], found.start()


def _modules(name: str) -> list[str]:
    name = canonicalize_name(name)
    plain = re.sub(r"^python-|-(python|binary)$", "", name)
    guesses = [_MODULES.get(name), plain.replace("-", "_"), plain.replace("-", ".")]
    return [x for x in guesses if x and x not in sys.stdlib_module_names]


IMPORTS = Imports((".py", ".pyw"), _find, ".", _modules, are_guessed=True)
