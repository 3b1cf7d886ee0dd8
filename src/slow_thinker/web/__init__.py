"""The pages of `serve`: starting, watching and reading plans in a browser."""
