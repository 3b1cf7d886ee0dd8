"""Prefect tasks: one module for each stage, with its retry policy."""
