"""The command line: arguments and printing only. Each command imports what it needs when it runs."""
