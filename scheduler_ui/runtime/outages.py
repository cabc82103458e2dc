"""Tells an outage from a bug. An outage gets a 503 and one line of log; a bug, a 500 and its traceback."""

import errno
import logging
import re
import sqlite3
import sys

import psycopg
from django.apps import apps
from django.db import DataError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from scheduler_ui.runtime.middleware import text_response

DATABASE_FAILURES = (OperationalError, InterfaceError, psycopg.OperationalError, sqlite3.OperationalError)
BROKER_LOGGERS = ("celery.beat", "celery.bootsteps", "celery.worker.consumer")  # They report the loss of Redis.
SECRETS = re.compile(r"(?<=://)[^/\s]*:[^/\s]*(?=@)|sui_[\w-]{43}")


def is_outage(error: BaseException | None) -> bool:
    """Returns whether an error means that the database is unavailable or a disk is full."""
    if isinstance(error, DATABASE_FAILURES):
        is_bad_sql = getattr(error.__cause__ or error, "sqlite_errorname", "") == "SQLITE_ERROR"
        return not is_bad_sql
    return isinstance(error, OSError) and error.errno == errno.ENOSPC


def as_one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def server_error(request: HttpRequest) -> HttpResponse:
    """Answers a request whose view raised an error."""
    cluster_model = apps.get_model("clusters.Cluster")  # Logging imports this module before models can be imported.
    error = sys.exception()
    if isinstance(error, cluster_model.DoesNotExist):  # It was deleted after the view had looked it up.
        return text_response("This cluster has just been deleted.", 404)
    if isinstance(error, DataError) and "NUL" in str(error):  # PostgreSQL can neither store nor look for one.
        return text_response("The request holds a NUL character.", 400)
    if not is_outage(error):
        return text_response("Something went wrong on our side. The server's log has the details.", 500)
    return text_response("The database is unavailable, or its disk is full. Try again shortly.", 503, retry_seconds=5)


class LogFormatter(logging.Formatter):
    """Logs an outage in one line with no traceback, and masks tokens and the passwords in URLs."""

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        if error and (is_outage(error) or record.name.startswith(BROKER_LOGGERS)):
            line = record.getMessage().partition("\n")[0] + f": {as_one_line(error)}"
            without_traceback = {"msg": line, "args": (), "exc_info": None, "exc_text": None}
            record = logging.makeLogRecord(vars(record) | without_traceback)
        return SECRETS.sub("***", super().format(record))
