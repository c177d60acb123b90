"""Sound to pitches and notes."""
