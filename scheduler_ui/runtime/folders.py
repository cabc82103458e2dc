"""Where our data and our assets live."""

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


def stored_secret_key() -> str:
    try:
        return (data_folder() / "secret-key").read_text()
    except FileNotFoundError:
        return ""


def prepare_process() -> None:
    """Runs before Django in every process: names the settings, and makes the private data folder and key."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_ui.settings")
    os.umask(0o077)
    try:
        data_folder().mkdir(parents=True, exist_ok=True)
        if not stored_secret_key():
            with suppress(FileExistsError), new_file(data_folder() / "secret-key") as key:
                key.write(secrets.token_urlsafe(50).encode())
    except OSError as error:
        problem = f"Cannot keep data in {data_folder()}: {error.strerror}."
        raise SystemExit(f"{problem} Set SCHEDULER_UI_DATA to a folder that this user can write.") from None


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """A private file that appears whole or not at all, and never over another."""
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".partial") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        path.hardlink_to(file.name)
