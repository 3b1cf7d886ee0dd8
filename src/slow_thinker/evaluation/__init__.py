"""Checkers, task generators and statistics."""
