"""Turning checkouts of public repositories into the training layout. Each source's module has a `prepare`."""
