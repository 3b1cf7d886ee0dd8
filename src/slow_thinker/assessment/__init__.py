"""The analyst, judges and evaluators."""
