"""Argument parsing and console output."""
