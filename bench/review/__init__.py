"""Measures the review chore, with no model, on public flaws, fixes and ordinary commits."""
