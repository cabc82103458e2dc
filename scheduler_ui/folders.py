"""Where our data and our assets live."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_data_path

PACKAGE = Path(__file__).parent
# A wheel carries templates/, static/ and examples/ inside the package.
ASSETS = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent


def data_folder() -> Path:
    return Path(os.environ.get("SCHEDULER_UI_DATA") or user_data_path("scheduler-ui")).absolute()


def secret_key_file() -> Path:
    return data_folder() / "secret-key"


def prepare_process() -> None:
    """Runs before Django in every process: names the settings, and makes the private data folder and key."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_ui.settings")
    os.umask(0o077)
    data_folder().mkdir(parents=True, exist_ok=True)
    if not secret_key_file().exists():
        # Linking a finished file lets processes that start together agree on one whole key.
        with NamedTemporaryFile("w", dir=data_folder()) as key, suppress(FileExistsError):
            key.write(secrets.token_urlsafe(50))
            key.flush()
            secret_key_file().hardlink_to(key.name)
