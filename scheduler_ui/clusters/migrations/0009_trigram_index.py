"""On SQLite, adds an index of the trigrams in each application's search text, tags and state.

Triggers keep it current. A later migration that makes SQLite rebuild the table drops them, and must call `add_index`.
"""

from typing import Any

from django.db import migrations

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


def add_index(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor != "sqlite":
        return
    remove_index(apps, schema_editor)  # Restoring a backup drops the models' tables alone.
    schema_editor.execute(CREATE_TABLE)
    schema_editor.execute(FILL_TABLE)
    for name, definition in TRIGGERS.items():
        schema_editor.execute(f"CREATE TRIGGER {name} {definition}")


def remove_index(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor != "sqlite":
        return
    for name in TRIGGERS:
        schema_editor.execute(f"DROP TRIGGER IF EXISTS {name}")
    schema_editor.execute("DROP TABLE IF EXISTS application_trigrams")


class Migration(migrations.Migration):
    dependencies = [("clusters", "0008_team_changes")]

    operations = [migrations.RunPython(add_index, remove_index)]
