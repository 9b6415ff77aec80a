"""The parts of builder.py."""
