"""MIDI ports and microphones."""
