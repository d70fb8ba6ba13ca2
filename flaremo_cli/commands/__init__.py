"""One module a command, each with `configure(parser)` and `run(args) -> int`. `flaremo_cli.main` lists them."""
