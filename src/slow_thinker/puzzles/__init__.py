"""Generated and imported tasks whose answers can be checked."""
