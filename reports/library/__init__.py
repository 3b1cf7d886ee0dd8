"""The page that lists all runs and studies."""
