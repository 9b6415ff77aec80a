"""C and C++. They have no registry or lock file, so this folder only builds and tests."""
