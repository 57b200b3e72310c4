"""The subcommands of `ctlgan`. Each has `add_arguments` and `run`, and imports torch only when it runs."""
