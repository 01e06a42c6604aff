from ctrun.runner.cli import main

main()
