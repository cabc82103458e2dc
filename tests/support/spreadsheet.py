"""Reads the CSV files that the site serves."""

import csv
import io


def read_csv(content):
    """Returns a file's rows, each by heading."""
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
