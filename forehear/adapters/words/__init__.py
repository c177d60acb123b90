"""Following a reader through a script."""
