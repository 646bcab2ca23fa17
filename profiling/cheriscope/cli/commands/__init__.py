"""One module per subcommand, named after it.

Each has a docstring (its first line is the summary in `cheriscope --help`), `add_arguments(parser)`
and `run(args) -> int`. Whatever follows `--` arrives in `args.passed_on`, for the commands that set
`PASSES_ARGUMENTS_ON`. A command that sets `TAKES_RAW_ARGUMENTS` gets its whole line there.
`args.given` names the arguments that differ from their defaults.
"""
