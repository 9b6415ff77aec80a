"""What the updaters of compiled languages share."""

from sandbox.ecosystems.compiling import as_planned
from sandbox.tools.setup import layout
from sandbox.tools.setup.recipe import Recipe


def test_a_toolchain_is_the_environments_without_other_languages(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "RECIPE", tmp_path / "recipe.json")
    specs = ["go-nocgo>=1.21", "gcc=14"]
    assert as_planned(specs) == specs
    planned = ["nodejs=22", "go-nocgo>=1.21,<1.24", "libpq"]
    layout.RECIPE.write_text(Recipe(planned, chosen=["libpq"]).text())
    assert as_planned(specs) == [*planned[1:], "gcc=14"]
