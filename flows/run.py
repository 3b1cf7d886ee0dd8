"""`python flows/run.py` is the `slow-thinker` command."""

from slow_thinker.cli.main import main

if __name__ == "__main__":
    main()
