"""Helpers for the text inputs of several forms."""

from django import forms


def input_with_example(example: str) -> forms.TextInput:
    """Returns a text input that shows an example while it is empty."""
    return forms.TextInput({"placeholder": example, "autocomplete": "off"})


def split_list(text: str) -> list[str]:
    """Returns the items of a list that was typed with commas or spaces between them."""
    return text.replace(",", " ").split()
