"""npm projects: package.json and package-lock.json."""
