"""The product's settings, on a scratch data folder. Set DATABASE_URL to test on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["SCHEDULER_UI_DATA"] = tempfile.mkdtemp(prefix="scheduler-ui-")
os.environ.pop("REDIS_URL", None)
atexit.register(shutil.rmtree, os.environ["SCHEDULER_UI_DATA"], ignore_errors=True)

from scheduler_ui.settings import *  # noqa: E402, F403

GZIP_REFRESH_FROM_BYTES = float("inf")  # Its thread would outlive the test that started it.
SECRET_KEY = "tests"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
