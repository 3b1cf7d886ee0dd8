"""Generated tasks whose answers can be checked."""
