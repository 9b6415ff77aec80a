"""The audit chore: matches a repository's dependencies against offline OSV data."""
