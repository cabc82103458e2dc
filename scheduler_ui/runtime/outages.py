"""Tells an outage from a bug. An outage gets a 503 and one line of log; a bug, a 500 and its traceback."""

import errno
import logging
import re
import sqlite3
import sys

import psycopg
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from scheduler_ui.runtime.middleware import text_response

DATABASE_FAILURES = (OperationalError, InterfaceError, psycopg.OperationalError, sqlite3.OperationalError)
BROKER_LOGGERS = ("celery.beat", "celery.bootsteps", "celery.worker.consumer")  # They report the loss of Redis.
SECRETS = re.compile(r"(?<=://)[^/\s]*:[^/\s]*(?=@)|sui_[\w-]{43}")


def is_outage(error: BaseException | None) -> bool:
    if isinstance(error, DATABASE_FAILURES):
        return getattr(error.__cause__ or error, "sqlite_errorname", "") != "SQLITE_ERROR"  # That one is bad SQL.
    return isinstance(error, OSError) and error.errno == errno.ENOSPC


def summary(error: BaseException) -> str:
    return " ".join(str(error).split())


def server_error(request: HttpRequest) -> HttpResponse:
    if not is_outage(sys.exception()):
        return text_response("Something went wrong on our side. The server's log has the details.", 500)
    return text_response("The database is unavailable, or its disk is full. Try again shortly.", 503, retry_seconds=5)


class LogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        if error and (is_outage(error) or record.name.startswith(BROKER_LOGGERS)):
            line = record.getMessage().partition("\n")[0] + f": {summary(error)}"
            record = logging.makeLogRecord(vars(record) | {"msg": line, "args": (), "exc_info": None, "exc_text": None})
        return SECRETS.sub("***", super().format(record))
