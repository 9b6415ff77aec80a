"""The parts of builder.py: how a Python project's environment and checks come about."""
