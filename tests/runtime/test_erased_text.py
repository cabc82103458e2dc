from pathlib import Path
from random import Random

import pytest
from django.db import connection

from scheduler_ui.clusters.changes import drafts, workflow
from tests.support.factories import TWO_TEAMS
from tests.support.users import ANA


def is_in_database_files(text):
    if connection.vendor != "sqlite":
        return False  # PostgreSQL's files are its administrator's to vacuum.
    database = Path(connection.settings_dict["NAME"])
    return any(text.encode() in file.read_bytes() for file in database.parent.glob(f"{database.name}*"))


@pytest.mark.django_db(transaction=True)
def test_erased_text_leaves_the_files_of_sqlite(planned):
    random = Random(1)
    versions = {}
    for number in range(40):  # Of many sizes, so that rows move between pages.
        secret = f"password-{number}-end"
        config = f"{TWO_TEAMS}<!-- {'x' * random.choice([0, 500, 3000, 40_000])} {secret} -->"
        versions[secret] = workflow.create(drafts.propose(planned, config), ANA)
    for secret in random.sample(sorted(versions), len(versions)):
        assert is_in_database_files(secret) == (connection.vendor == "sqlite")
        workflow.erase(versions[secret], ANA)
        assert not is_in_database_files(secret)
