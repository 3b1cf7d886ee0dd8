"""Designing, running and publishing studies."""
