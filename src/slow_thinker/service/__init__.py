"""The operations that users can ask for. The command line and the Python API are thin wrappers over them."""
