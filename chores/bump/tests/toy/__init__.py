"""An ecosystem for the tests. Each line of its toy.lock is "NAME VERSION"."""

from sandbox.ecosystems import Ecosystem, LockFormat


def read_lock(text, listing):
    for number, line in enumerate(text.splitlines(), 1):
        listing.add(*line.split(), number)


class Toy(Ecosystem):
    title = "Toy"
    lock_files = {"toy.lock": LockFormat(read_lock)}


ECOSYSTEM = Toy()
