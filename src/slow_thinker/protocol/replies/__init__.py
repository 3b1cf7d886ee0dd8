"""Asking for a reply in a format, and reading what comes."""
