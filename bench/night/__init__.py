"""A whole night under faults. `__main__` runs it, and `checks` judges its record."""
