"""Turns a file's bytes into text, within the limit on its size."""

import codecs
import re

from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput

XML_DECLARATION = re.compile(r"""\s*+<\?xml\s[^<>]{0,100}?encoding\s*=\s*["'](?P<encoding>[\w.:-]{1,40})["']""")
# Python decodes these too, but they are no character sets that Java has.
NOT_CHARACTER_SETS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")


def decode(data: bytes) -> str:
    """Returns a file's text. It is UTF-8, unless a byte-order mark or an XML declaration names another encoding."""
    check_file_size(len(data))
    encoding = _read_encoding(data)
    try:
        if codecs.lookup(encoding).name in NOT_CHARACTER_SETS:
            raise LookupError
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnusableInput(f"Line {line} is not {encoding} text. Save the file as {encoding}.") from None
    except (LookupError, UnicodeError):
        raise UnusableInput(
            f"The XML declares the unknown encoding {encoding}. Save and declare it as UTF-8."
        ) from None


def normalize(text: str) -> str:
    """Returns a file's text as we store it, and later write it as UTF-8.

    That is without a byte-order mark, with UTF-8 as the encoding that XML declares, and with line feeds if it has
    only carriage returns.
    """
    check_file_size(len(text))
    if "\n" not in text:
        text = text.replace("\r", "\n")
    text = text.removeprefix("\ufeff")
    declaration = XML_DECLARATION.match(text)
    if declaration and declaration["encoding"].upper() != "UTF-8":
        return text[: declaration.start("encoding")] + "UTF-8" + text[declaration.end("encoding") :]
    return text


def check_file_size(size: int) -> None:
    if size > MAX_CONFIG_BYTES:
        raise UnusableInput(f"The file is larger than {MAX_CONFIG_BYTES >> 20} MiB.")


def _read_encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "UTF-16"
    declaration = XML_DECLARATION.match(data[:200].decode("latin-1"))
    if not declaration:
        return "UTF-8"
    encoding = declaration["encoding"]
    if encoding.upper().startswith(("UTF-16", "UTF-32")):  # Then the declaration would not have been readable.
        raise UnusableInput(f"The XML declares {encoding}, but is not saved as that. Declare UTF-8.")
    return encoding
