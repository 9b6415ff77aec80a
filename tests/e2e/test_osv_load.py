"""What `osv load` replaces, and what it leaves. It needs no service."""

import gzip
import json
import zipfile

import pytest
from audit_samples import advisory

OLD, NEW = "2030-01-01T00:00:00Z", "2030-01-09T00:00:00Z"


def record(id, *ecosystems, modified=OLD, **fields):
    affected = [advisory(id, x, "a", "introduced=0")["affected"][0] for x in ecosystems]
    return {"id": id, "modified": modified, "affected": affected} | fields


def many(ecosystem, count):
    return [record(f"{ecosystem}-{number}", ecosystem) for number in range(count)]


class Loader:
    def __init__(self, vault):
        self.vault, self.folder = vault, vault.home / "data/osv"

    def save(self, name, *records):
        """A zip, one record's file, or a folder of records."""
        path = self.vault.directory / "sources" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w") as zipped:
                for each in records:
                    zipped.writestr(f"{each['id']}.json", json.dumps(each))
        elif path.suffix == ".json":
            path.write_text(json.dumps(*records))
        else:
            path.mkdir(exist_ok=True)
            for each in records:
                (path / f"{each['id']}.json").write_text(json.dumps(each))
        return path

    def load(self, *sources, code=0):
        return self.vault.run("osv", "load", *sources, code=code).text

    def lines(self, ecosystem):
        text = gzip.decompress((self.folder / f"{ecosystem}.gz").read_bytes()).decode()
        return [json.loads(line.rpartition("\t")[2]) for line in text.splitlines()]

    def ids(self):
        return {
            path.stem: sorted(row["id"] for row in self.lines(path.stem)[1:])
            for path in self.folder.glob("*.gz")
        }


@pytest.fixture
def osv(new_vault):
    return Loader(new_vault(sandbox="bubblewrap"))


BOTH = record("BOTH", "PyPI", "npm")


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("all.zip", [*many("PyPI", 1), BOTH]),
        ("all.zip", [record("WITH-MAVEN", "PyPI", "Maven"), BOTH]),
        ("PyPI/all.zip", [BOTH]),
        ("unzipped", [*many("PyPI", 1), BOTH]),
    ],
)
def test_a_record_that_names_another_ecosystem_does_not_cover_it(osv, name, records):
    source, ids = osv.save(name, *records), sorted(each["id"] for each in records)
    osv.load(source)
    assert osv.ids() == {"PyPI": ids}

    osv.load(osv.save("other.zip", *many("npm", 2)))
    before = (osv.folder / "npm.gz").read_bytes()
    assert "npm" not in osv.load(source)
    assert (osv.folder / "npm.gz").read_bytes() == before


def test_a_zip_replaces_its_ecosystem_and_says_so(osv):
    osv.load(osv.save("a.zip", *many("PyPI", 3), *many("Go", 1)))
    said = osv.load(osv.save("b.zip", record("NEW", "PyPI")))
    assert said == "Loaded 1 record for PyPI. Replaced its database of 3 records.\n"
    assert osv.ids() == {"PyPI": ["NEW"], "Go": ["Go-0"]}


@pytest.mark.parametrize("name", ["one.json", "folder", "few.zip"])
def test_a_few_records_are_added_and_make_nothing_look_current(osv, name):
    osv.load(osv.save("all.zip", *many("npm", 20)))
    few = [record(id, "npm", modified=NEW) for id in "AB"][: 2 - (name == "one.json")]
    assert "0 of the 20 records" in osv.load(osv.save(name, *few))
    assert len(osv.ids()["npm"]) == 20 + len(few)
    assert osv.lines("npm")[0]["newest"] == OLD


def test_a_zip_that_lacks_many_records_removes_none(osv):
    osv.load(osv.save("all.zip", *many("npm", 100)))
    assert "kept the rest" in osv.load(osv.save("part.zip", *many("npm", 55)))
    assert len(osv.ids()["npm"]) == 100


def test_an_older_copy_of_a_record_does_not_replace_a_newer_one(osv):
    osv.load(osv.save("all.zip", record("A", "npm", modified=NEW, summary="New")))
    stale = record("A", "npm", summary="Old")
    assert "older copies" in osv.load(osv.save("one.json", stale), code=2)
    osv.load(osv.save("folder", stale, record("B", "npm")))
    assert [row["id"] for row in osv.lines("npm")[1:]] == ["A", "B"]
    assert osv.lines("npm")[1]["summary"] == "New"


def test_a_folder_that_was_copied_in_part_removes_nothing(osv):
    osv.load(osv.save("all.zip", *many("npm", 4)))
    osv.load(osv.save("folder", *many("npm", 3), record("A", "npm", modified=NEW)))
    assert len(osv.ids()["npm"]) == 5 and osv.lines("npm")[0]["newest"] == NEW


@pytest.mark.parametrize("name", ["one.json", "all.zip"])
def test_what_covers_no_ecosystem_makes_only_partial_databases(osv, name):
    assert "its audits are incomplete" in osv.load(osv.save(name, BOTH))
    assert osv.lines("npm")[0]["partial"] and osv.lines("PyPI")[0]["partial"]
    osv.load(osv.save("npm.zip", *many("npm", 1)))
    assert "partial" not in osv.lines("npm")[0]


def test_a_withdrawal_counts_in_any_order_and_by_itself(osv):
    gone = record("npm-0", "npm", modified=NEW, withdrawn=NEW)
    osv.load(osv.save("gone.json", gone), osv.save("all.zip", *many("npm", 3)))
    assert osv.ids() == {"npm": ["npm-1", "npm-2"]}
    osv.load(osv.save("gone.zip", record("npm-1", withdrawn=NEW)))
    assert osv.ids() == {"npm": ["npm-2"]}


def test_each_zip_in_a_folder_covers_its_own_ecosystem(osv):
    osv.save("mirror/a.zip", *many("PyPI", 1), BOTH)
    osv.save("mirror/b.zip", *many("npm", 1), BOTH)
    osv.save("mirror/c.zip", *many("Maven", 1), record("J", "Maven", "Go"))
    osv.load(osv.save("mirror", record("OURS", "npm")))
    assert osv.ids() == {"PyPI": ["BOTH", "PyPI-0"], "npm": ["BOTH", "OURS", "npm-0"]}


def test_an_empty_or_cut_source_is_named_and_nothing_is_written(osv):
    good, cut = (osv.save(name, *many("npm", 2)) for name in ("good.zip", "cut.zip"))
    cut.write_bytes(cut.read_bytes()[:-30])
    for bad in (cut, osv.save("empty.zip"), osv.save("empty")):
        assert str(bad) in osv.load(good, bad, code=2)
    assert osv.ids() == {}


def test_only_a_whole_copy_mends_a_damaged_database(osv):
    whole, database = osv.save("all.zip", *many("npm", 2)), osv.folder / "npm.gz"
    osv.load(whole)
    database.write_bytes(database.read_bytes()[:-20])
    assert "npm.gz" in osv.load(osv.save("one.json", record("A", "npm")), code=2)
    osv.load(whole)
    assert osv.ids() == {"npm": ["npm-0", "npm-1"]}
