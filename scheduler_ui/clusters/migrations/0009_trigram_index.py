"""Adds an index of the trigrams in each application's search text, tags and state.

On SQLite, triggers keep it current. A later migration that rebuilds the table drops them, and must call `add_index`.
"""

import logging
from typing import Any

from django.db import DatabaseError, migrations, transaction

TEXT = "{row}.search_text || {row}.tag_lines || {row}.state"
OLD_TEXT = TEXT.format(row="old")
NEW_TEXT = TEXT.format(row="new")
ADD_NEW = f"INSERT INTO application_trigrams (rowid, text) VALUES (new.id, {NEW_TEXT});"
REMOVE_OLD = (
    f"INSERT INTO application_trigrams (application_trigrams, rowid, text) VALUES ('delete', old.id, {OLD_TEXT});"
)
TRIGGERS = {
    "trigrams_on_insert": f"AFTER INSERT ON clusters_application BEGIN {ADD_NEW} END",
    "trigrams_on_delete": f"AFTER DELETE ON clusters_application BEGIN {REMOVE_OLD} END",
    "trigrams_on_update": f"""
        AFTER UPDATE OF search_text, tag_lines, state ON clusters_application
        WHEN {OLD_TEXT} <> {NEW_TEXT}
        BEGIN {REMOVE_OLD} {ADD_NEW} END
    """,
}
# It keeps neither the text nor the positions in it, so it tells only which rows have a trigram.
CREATE_TABLE = """
    CREATE VIRTUAL TABLE application_trigrams
    USING fts5(text, tokenize=trigram, content='', detail=none, columnsize=0)
"""
FILL_TABLE = f"INSERT INTO application_trigrams (rowid, text) SELECT id, {NEW_TEXT} FROM clusters_application AS new"
# PostgreSQL uses it only for this very expression, which `narrowing.py` repeats.
CREATE_GIN_INDEX = """
    CREATE INDEX application_trigrams ON clusters_application
    USING gin (UPPER(TRANSLATE(search_text || tag_lines || state, '\n-*', 'qxz')) gin_trgm_ops)
"""


def add_index(apps: Any, schema_editor: Any) -> None:
    remove_index(apps, schema_editor)  # Restoring a backup drops the models' tables alone.
    if schema_editor.connection.vendor == "postgresql":
        add_gin_index(schema_editor)
        return
    schema_editor.execute(CREATE_TABLE)
    schema_editor.execute(FILL_TABLE)
    for name, definition in TRIGGERS.items():
        schema_editor.execute(f"CREATE TRIGGER {name} {definition}")


def add_gin_index(schema_editor: Any) -> None:
    """Adds PostgreSQL's index. A site that may not add the extension still upgrades, and gets the same results."""
    try:
        with transaction.atomic(schema_editor.connection.alias):
            schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            schema_editor.execute(CREATE_GIN_INDEX)
            schema_editor.execute("ANALYZE clusters_application")
    except DatabaseError as error:
        logging.getLogger(__name__).warning("Searches will be slower, because pg_trgm could not be used: %s", error)


def remove_index(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("DROP INDEX IF EXISTS application_trigrams")
        return
    for name in TRIGGERS:
        schema_editor.execute(f"DROP TRIGGER IF EXISTS {name}")
    schema_editor.execute("DROP TABLE IF EXISTS application_trigrams")


class Migration(migrations.Migration):
    dependencies = [("clusters", "0008_team_changes")]

    operations = [migrations.RunPython(add_index, remove_index)]
