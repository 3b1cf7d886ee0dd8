"""What only a served page has: forms, and a run in progress."""
