"""The `kiosk` command: finds subcommands by module name and loads only the one asked for."""

import importlib
import pkgutil

import click

from kiosk import commands


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return sorted(name.rstrip("_").replace("_", "-") for name in modules if name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"kiosk.commands.{module}").command
        return command


@click.group(cls=_LazyGroup)
def main() -> None:
    """A face-recognition door kiosk."""
