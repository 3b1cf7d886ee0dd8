"""Several language models draft a plan, refine it and vote."""
