"""The `tfconform` command. Each public module of this package is one subcommand."""

import builtins
import importlib
import pkgutil
import signal
import sys
from typing import Any

import click

from tfconform.cli._settings import defaults_for
from tfconform.console import say
from tfconform.errors import UserError, from_os_error

INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> builtins.list[str]:  # here, `list` is a subcommand
        modules = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            say("Interrupted.")
            sys.exit(INTERRUPTED)
        except UserError as error:
            say(f"Error: {error}")
        except BrokenPipeError:
            raise  # click ends quietly, as a filter should
        except OSError as error:
            say(f"Error: {from_os_error(error)}")
        sys.exit(2)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="tfconform")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Find what is broken in a TensorFlow binary, or build one first."""
    # A cancelled CI job gets the same clean-up and report as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    ctx.default_map = defaults_for(ctx)
