"""Reaching a Prefect server, or starting one."""
