"""Which index of the mirror answers a request."""

import json
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pytest

from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.process import Deadline


@pytest.mark.parametrize("name", ["a", "python"])
def test_an_npm_package_may_have_the_name_of_another_ecosystem(
    name, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    page = json.dumps({"versions": {"1.0.0": {"dist": {}}}}).encode()
    with Mirror({}, lambda *_: False, Deadline(), online=True) as mirror:
        Registry.of(mirror).upstream = SimpleNamespace(
            url="https://a.invalid/", advice="", page=lambda url, _: (page, url)
        )
        with build_opener(ProxyHandler({})).open(f"{mirror.url}/{name}") as answer:
            assert list(json.load(answer)["versions"]) == ["1.0.0"]
