"""What feeds a live stream."""
