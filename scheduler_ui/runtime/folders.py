"""Finds the data folder and the assets, and prepares the data folder for a process."""

import gc
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from platformdirs import user_data_path

PACKAGE = Path(__file__).parents[1]
# A wheel carries templates/, static/ and examples/ inside the package.
ASSETS = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent


def data_folder() -> Path:
    return Path(os.environ.get("SCHEDULER_UI_DATA") or user_data_path("scheduler-ui")).absolute()


def secret_key_file() -> Path:
    return data_folder() / "secret-key"


def stored_secret_key() -> str:
    """Returns the key that was generated in the data folder, or an empty string if there is none yet."""
    try:
        return secret_key_file().read_text()
    except FileNotFoundError:
        return ""


def prepare_process() -> None:
    """Names Django's settings, and makes the private data folder and its key. Every process calls it before Django."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_ui.settings")
    os.umask(0o077)
    gc.set_threshold(10_000)  # At the default of 700, collecting takes a third of the time of a large evaluation.
    try:
        data_folder().mkdir(parents=True, exist_ok=True)
        if not stored_secret_key():
            with suppress(FileExistsError), new_file(secret_key_file()) as file:
                file.write(secrets.token_urlsafe(50).encode())
    except OSError as error:
        problem = f"Cannot keep data in {data_folder()}: {error.strerror}."
        raise SystemExit(f"{problem} Set SCHEDULER_UI_DATA to a folder that this user can write.") from None


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Opens a private file that appears at `path` only once it is whole. Raises `FileExistsError` if one is there."""
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".partial") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        path.hardlink_to(file.name)
