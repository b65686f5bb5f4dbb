"""The tools. Each parses its arguments and calls the use case of a command."""
