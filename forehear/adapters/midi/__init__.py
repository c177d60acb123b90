"""MIDI to keys, strikes, the leading voice and places in the bar."""
