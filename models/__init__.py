"""Pydantic types and SQLModel tables: data only."""
