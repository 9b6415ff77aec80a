"""The `bump` chore. `fetch` runs with a network and `propose` with the whole repository."""
