from slow_thinker.cli.main import main

main()
