"""What a user can ask for. The command line and the Python API are thin fronts over it."""
