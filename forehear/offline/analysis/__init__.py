"""The results of `analyze` and `hear`."""
