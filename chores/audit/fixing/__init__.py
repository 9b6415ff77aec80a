"""Fixes what the audit finds, with the package managers that `bump` drives.

fetch.py    The fetch step. It finds each fix, and downloads what testing it takes.
handover.py The audit's own step, which runs no code, ends here.
propose.py  The step after it. It tests the fixes, and writes the patch.
"""
