"""Turns a file's bytes into text, within the limit on its size."""

import codecs

from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput


def decode(data: bytes) -> str:
    """Returns the text of a UTF-8 file, or of a UTF-16 file that starts with a byte-order mark."""
    check_file_size(len(data))
    is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf_16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnusableInput(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def normalize(text: str) -> str:
    """Removes a byte-order mark, and converts the line ends of a file that has only carriage returns."""
    check_file_size(len(text))
    if "\n" not in text:
        text = text.replace("\r", "\n")
    return text.removeprefix("\ufeff")


def check_file_size(size: int) -> None:
    if size > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The file is larger than {MAX_CONFIG_BYTES >> 20} MiB.")
