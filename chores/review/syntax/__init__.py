"""Reads code without a full parser, so that it works on a hunk as on a whole file."""
