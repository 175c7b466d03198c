"""The `medomni` command and what its subcommands share."""
