"""A study's report and exports."""
