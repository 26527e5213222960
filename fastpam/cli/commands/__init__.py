"""One module a command. Each has a Typer `app`, and imports what is slow to load only when it runs."""
