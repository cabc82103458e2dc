"""Data that release 0.1.0 wrote. See README.md."""

import gzip
import json
import subprocess
import tarfile
from pathlib import Path

FOLDER = Path(__file__).parent
BACKUP = FOLDER / "backup.zip"
DEEP_BACKUP = FOLDER / "deep-queues.zip"
CLUSTER_PASSWORD = "stored-cluster-password"
CLUSTER_TOKEN = "stored-cluster-token"
PLANTED_PASSWORD = "planted-site-password"
USER_PASSWORD = "password-of-ana"


def token_secrets():
    return json.loads((FOLDER / "tokens.json").read_text())


def unpack_data_folder(site):
    with tarfile.open(FOLDER / "data.tar.gz") as archive:
        archive.extractall(site.folder, filter="data")


def load_postgres_dump(url):
    dump = gzip.decompress((FOLDER / "postgres.sql.gz").read_bytes())
    subprocess.run(["psql", "--set", "ON_ERROR_STOP=1", url], input=dump, check=True, stdout=subprocess.DEVNULL)
