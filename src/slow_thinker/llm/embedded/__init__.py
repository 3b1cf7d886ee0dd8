"""The embedded runtime: llama.cpp on loopback."""
