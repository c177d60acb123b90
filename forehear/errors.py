"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A file, setting, port or symbol cannot be used. The text is one line that names it and says why."""


class UnusableMemory(InputError):
    """A memory does not suit the stream. The engine does not know its file, so whoever does should name it."""
