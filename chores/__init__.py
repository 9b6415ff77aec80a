"""One folder for each chore."""
