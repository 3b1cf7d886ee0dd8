"""Reading and checking cases, configurations and studies."""
