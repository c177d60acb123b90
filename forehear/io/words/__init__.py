"""Words from sound, by PocketSphinx."""
