"""A run's report, and its other views."""
