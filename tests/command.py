import subprocess
import sys

from typer.testing import CliRunner

from forehear.cli.app import build


def forehear(*args):
    """Runs the command to its end."""
    return subprocess.run([sys.executable, "-m", "forehear", *map(str, args)], capture_output=True, text=True)


def invoke(*args, status=0):
    """Runs the command in this process, which is quicker. Gives what it printed, or raises its `InputError`."""
    result = CliRunner().invoke(build(), [*map(str, args)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
