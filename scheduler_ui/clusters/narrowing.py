"""Speeds up the filters that few applications pass, by looking their keys up in an index first.

A list is read in its own order until a page is full. That is quick if many rows match, and reads them all if few do.
"""

import re

import msgspec
from django.db import connection
from django.db.models import Case, Func, Q, QuerySet, TextField, Value, When
from django.db.models.expressions import RawSQL

from scheduler_ui.clusters.models import Application, Cluster

Applications = QuerySet[Application]

MAX_TEXT_MATCHES = 2000
MAX_KEYS = 10_000  # Higher, since reading in order is slower for columns that the order's index lacks.
FIND_TRIGRAMS = "SELECT rowid FROM application_trigrams WHERE application_trigrams MATCH %s LIMIT %s"
# pg_trgm skips punctuation, and would take `etl-*` for any `etl`. So migration 0009 indexes letters in its place.
PUNCTUATION = "\n-*"
LETTERS = "qxz"
TRIGRAM = re.compile("[A-Za-z0-9]{3}")


def narrow_by_text(applications: Applications, *texts: str) -> Applications:
    """Leaves out applications whose search text, tags and state hold none of these texts. It may keep some, or all."""
    if min(map(len, texts)) < 3:
        return applications
    if connection.vendor == "postgresql":
        return _narrow_by_pg_trgm(applications, texts)
    with connection.cursor() as cursor:
        cursor.execute(FIND_TRIGRAMS, [" OR ".join(map(_trigram_query, texts)), MAX_TEXT_MATCHES + 1])
        keys = [key for (key,) in cursor.fetchall()]
    return applications if len(keys) > MAX_TEXT_MATCHES else applications.filter(has_key(keys))


def filter_few_or_many(applications: Applications, cluster: Cluster, matches: Q) -> Applications:
    """Applies a filter that has an index of its own. That index is used only if few of the cluster's rows match."""
    keys = list(cluster.applications.filter(matches).values_list("pk", flat=True)[: MAX_KEYS + 1])
    if len(keys) <= MAX_KEYS:
        return applications.filter(has_key(keys))
    return applications.filter(Case(When(matches, then=True), default=False))  # No index can serve a CASE.


def _narrow_by_pg_trgm(applications: Applications, texts: tuple[str, ...]) -> Applications:
    """Adds a filter that PostgreSQL's index of trigrams can serve. Where it cannot, that filter would only slow it."""
    spelled_out = [text.translate(str.maketrans(PUNCTUATION, LETTERS)) for text in texts]
    # What it makes of other letters depends on the database's locale.
    is_indexable = all(text.isascii() and TRIGRAM.search(text) for text in spelled_out)
    if not is_indexable or not _has_pg_trgm_index():
        return applications
    columns = Func("search_text", "tag_lines", "state", function="", arg_joiner=" || ")
    indexed = Func(columns, Value(PUNCTUATION), Value(LETTERS), function="TRANSLATE", output_field=TextField())
    matches = Q(*(Q(indexed__icontains=text) for text in spelled_out), _connector=Q.OR)
    return applications.alias(indexed=indexed).filter(matches)


def _has_pg_trgm_index() -> bool:
    """Checks whether the site was allowed to add the extension when it migrated."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_class WHERE oid = to_regclass('application_trigrams')")
        return cursor.fetchone() is not None


def _trigram_query(text: str) -> str:
    """Returns an FTS5 query for trigrams that cover the text. Overlapping ones would cost more than they rule out."""
    starts = [*range(0, len(text) - 3, 3), len(text) - 3]
    trigrams = [text[start : start + 3].replace('"', '""') for start in starts]
    return " ".join(f'"{trigram}"' for trigram in trigrams)


def has_key(keys: list[int]) -> Q:
    """Returns a filter for these keys. Given a long plain list, SQLite would still read every row in order."""
    if connection.vendor == "sqlite":
        return Q(pk__in=RawSQL("SELECT value FROM json_each(%s)", [msgspec.json.encode(keys).decode()]))
    return Q(pk__in=keys)
