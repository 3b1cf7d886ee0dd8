"""Pure rules: prompts, reading replies, ballots, tally, lineage."""
