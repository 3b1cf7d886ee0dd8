"""One Prefect task per stage, each with its own retry policy."""
