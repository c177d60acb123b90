"""The ways of describing an event in its context."""
