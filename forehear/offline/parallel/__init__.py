"""Work on all cores, or on a cluster."""
