"""One installed door: where its state lives, its settings, and who is operating it."""

import functools
import os
import pwd
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import click

from kiosk.core.errors import KioskError
from kiosk.core.settings import Settings

SERVICE_STATE = Path("/var/lib/stringface-kiosk")
SERVICE_RUNTIME = Path("/run/stringface-kiosk")
SERVICE_SETTINGS = Path("/etc/stringface-kiosk/settings.yaml")

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Site:
    state_dir: Path
    settings: Settings = field(default_factory=Settings)

    @property
    def gallery_path(self) -> Path:
        return self.state_dir / "gallery.db"

    @property
    def events_path(self) -> Path:
        return self.state_dir / "events.db"

    @property
    def runtime_dir(self) -> Path:
        """For the service this is in memory, so it can be reached whatever becomes of the disk."""
        return SERVICE_RUNTIME if self.state_dir == SERVICE_STATE.resolve() else self.state_dir

    @property
    def socket_path(self) -> Path:
        return self.runtime_dir / "control.sock"

    @property
    def operator(self) -> str:
        """The person behind this command, for consent records and the log."""
        return os.environ.get("SUDO_USER") or user_name(os.getuid())


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def open_site(state_dir: Path | None = None, settings_file: Path | None = None) -> Site:
    """The site that the arguments name, else the environment's, else the installed one."""
    settings = find_settings(settings_file)
    return Site(find_state(state_dir), settings)


def find_state(state_dir: Path | None = None) -> Path:
    state_dir = (state_dir or _from_environment("KIOSK_STATE") or _default_state()).expanduser()
    if state_dir.exists() and not state_dir.is_dir():
        raise KioskError(f"{state_dir} is a file, but the kiosk's state needs a folder.")
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(state_dir, os.R_OK | os.X_OK):
        raise KioskError(f"Only administrators may use {state_dir}. Run this command with sudo.")
    return state_dir.resolve()


def find_settings(settings_file: Path | None = None) -> Settings:
    path = settings_file or _from_environment("KIOSK_CONFIG")
    if path is None and not SERVICE_SETTINGS.exists():
        return Settings()
    from kiosk.core.settings_file import read_settings

    return read_settings((path or SERVICE_SETTINGS).expanduser())


def _from_environment(name: str) -> Path | None:
    return Path(value) if (value := os.environ.get(name)) else None


def _default_state() -> Path:
    if SERVICE_STATE.exists():
        return SERVICE_STATE
    from platformdirs import user_data_path

    return user_data_path("stringface-kiosk")


def hand_over(state_dir: Path) -> None:
    """Give whatever root made in the state folder to the folder's owner, the service."""
    if os.geteuid() != 0 or not state_dir.exists():
        return
    owner = state_dir.stat()
    if owner.st_uid == 0:
        return
    # The service can write here, so root must not follow any link it might have planted.
    for _, folders, files, folder_fd in os.fwalk(state_dir):
        for name in folders + files:
            with suppress(FileNotFoundError):
                if os.stat(name, dir_fd=folder_fd, follow_symlinks=False).st_uid == 0:
                    os.chown(
                        name, owner.st_uid, owner.st_gid, dir_fd=folder_fd, follow_symlinks=False
                    )


def _remember(ctx: click.Context, option: click.Parameter, path: Path | None) -> None:
    if path is not None:
        ctx.meta[f"kiosk.{option.name}"] = path


def site_options(function: F) -> F:
    """Add --state and --config, which may stand before or after the subcommand."""
    option = functools.partial(
        click.option,
        type=click.Path(path_type=Path, readable=False),
        expose_value=False,
        callback=_remember,
    )
    function = option("--config", metavar="FILE", help="Settings file [$KIOSK_CONFIG].")(function)
    return option("--state", metavar="DIR", help="State folder [$KIOSK_STATE].")(function)


def _chosen(option: str) -> Path | None:
    path: Path | None = click.get_current_context().meta.get(f"kiosk.{option}")
    return path


def chosen_settings() -> Settings:
    """The settings for this command line, for a command that uses `pass_state`."""
    return find_settings(_chosen("config"))


def pass_site(function: Callable[Concatenate[Site, P], R]) -> Callable[P, R]:
    """Hand a command the `Site` as its first argument."""
    return _passing(function, chosen_settings)


def pass_state(function: Callable[Concatenate[Site, P], R]) -> Callable[P, R]:
    """As `pass_site`, with default settings: a slip in the file must not stop a lockdown."""
    return _passing(function, Settings)


def _passing(
    function: Callable[Concatenate[Site, P], R], settings: Callable[[], Settings]
) -> Callable[P, R]:
    @functools.wraps(function)
    def with_site(*args: P.args, **kwargs: P.kwargs) -> R:
        site = Site(settings=settings(), state_dir=find_state(_chosen("state")))
        try:
            return function(site, *args, **kwargs)
        finally:
            hand_over(site.state_dir)

    return site_options(with_site)
