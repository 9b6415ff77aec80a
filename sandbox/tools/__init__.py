"""The tools that any chore may use. The TOML files here define them."""
