import subprocess
import sys

from forehear.cli.app import build


def forehear(*args):
    """Runs the command to its end."""
    return subprocess.run([sys.executable, "-m", "forehear", *map(str, args)], capture_output=True, text=True)


def invoke(*args, status=0):
    """Runs the command in this process, which is quicker. Bad input raises its `InputError`."""
    assert (build()([*map(str, args)], standalone_mode=False) or 0) == status
