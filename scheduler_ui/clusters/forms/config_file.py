"""Takes a whole config from a form that offers both an upload and a text box."""

from django import forms

from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.model import UnusableInput


def given_config(form: forms.BaseForm, file_field: str, text_field: str, shown: str = "") -> str:
    """Returns the uploaded file's text, or else the text box's, with the line endings of the text that it showed.

    Call it from `clean`. A browser empties a file input when the form comes back with an error, so this copies the
    file into the text box.
    """
    upload = form.cleaned_data.get(file_field)
    if not upload:
        text: str = form.cleaned_data.get(text_field, "").replace("\r\n", "\n")  # Browsers end every line so.
        return text.replace("\n", "\r\n") if "\r\n" in shown else text
    try:
        text = decode(upload.open().read())  # From its start, in case the view runs twice.
    except UnusableInput as error:
        form.add_error(file_field, str(error))
        return ""
    form.data = form.data.copy()  # type: ignore[attr-defined]
    form.data[form.add_prefix(text_field)] = text
    return text
