"""A run in progress: asking a model, events, the Prefect server."""
