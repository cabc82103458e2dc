"""Converts between a setting's value and the inputs that a form shows for it, and describes values in words."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from scheduler_ui.schedulers.model import UnusableInput

Value = TypeVar("Value")
Entry = dict[str, Any]  # One item of a list, such as a placement rule, with the scheduler's own keys.
Typed = dict[str, str]  # The text of each input, by the input's name.

MAIN = ""  # The name of a value's only input, or of its main one.
AS_WRITTEN = "as-written"  # The choice that stands for a value which is none of the known choices.
DECIMAL = re.compile(r"-?(?:[0-9]{1,18}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})")


class BadInput(UnusableInput):
    """Text in one input that cannot be written to the config. The message says what to type."""

    def __init__(self, message: str, input_name: str = MAIN) -> None:
        super().__init__(message)
        self.input_name = input_name


class Input(NamedTuple):
    """One text box, or a select if it has choices."""

    name: str = MAIN
    label: str = ""
    choices: Mapping[str, str] = {}  # Labels by value.
    unit: str = ""  # Shown after the box.
    example: str = ""
    is_number: bool = False
    depends_on: str = ""  # The name of a select. This input counts only while that has a value in `used_for`.
    used_for: Sequence[str] = ()

    def is_used(self, typed: Typed) -> bool:
        return not self.depends_on or typed[self.depends_on] in self.used_for


class Format(ABC, Generic[Value]):
    """How one kind of value is edited. Its methods raise ValueError for a value that the inputs cannot show."""

    @abstractmethod
    def inputs(self, value: Value) -> list[Input]:
        """Returns the inputs that edit this value."""

    @abstractmethod
    def read(self, value: Value) -> Typed:
        """Returns what each input shows for this value."""

    @abstractmethod
    def write(self, typed: Typed, old: Value) -> Value:
        """Returns the value that the inputs give, with what they leave alone kept from `old`. Raises `BadInput`."""

    @abstractmethod
    def describe(self, value: Value) -> str:
        """Returns the value in words."""


class Text(Format[str]):
    """Free text. `check` raises ValueError, saying what to write, if the scheduler could not read it."""

    def __init__(self, check: Callable[[str], object] = str, example: str = "") -> None:
        self.check = check
        self.example = example

    def inputs(self, value: str) -> list[Input]:
        return [Input(example=self.example)]

    def read(self, value: str) -> Typed:
        return {MAIN: " ".join(line.strip() for line in value.strip().splitlines())}

    def write(self, typed: Typed, old: str) -> str:
        if typed[MAIN]:
            try:
                self.check(typed[MAIN])
            except ValueError as advice:
                raise BadInput(f"{str(advice).removesuffix('.')}.") from None
        return typed[MAIN]

    def describe(self, value: str) -> str:
        return self.read(value)[MAIN]


class Number(Text):
    """A number in a range. `no_limit` is the value, such as -1, by which the scheduler means that there is none."""

    def __init__(
        self, low: float = 0, high: float = 2**31 - 1, *, is_whole: bool = False, unit: str = "", no_limit: str = ""
    ) -> None:
        super().__init__()
        self.low = low
        self.high = high
        self.is_whole = is_whole
        self.unit = unit
        self.no_limit = no_limit

    def inputs(self, value: str) -> list[Input]:
        return [Input(unit=self.unit, is_number=True)]

    def write(self, typed: Typed, old: str) -> str:
        return self.clean(typed[MAIN])

    def clean(self, text: str, input_name: str = MAIN) -> str:
        """Returns a typed number without its unit. Raises `BadInput` if it is none, or out of range."""
        number = text.removesuffix(self.unit).strip()
        if not text or text == self.no_limit:
            return text
        is_number = DECIMAL.fullmatch(number) and not (self.is_whole and "." in number)
        if is_number and self.low <= float(number) <= self.high:
            return re.sub(r"^(-?)0+(?=[0-9])", r"\1", number)  # Both schedulers read a leading 0 as octal.
        noun = "a whole number" if self.is_whole else "a number"
        alternative = f", or {self.no_limit} for no limit" if self.no_limit else ""
        raise BadInput(f"Enter {noun} from {self.low:,} to {self.high:,}{alternative}.", input_name)

    def describe(self, value: str) -> str:
        number = value.strip()
        if number == self.no_limit:
            return "no limit"
        return f"{number}%" if self.unit == "%" else f"{number} {self.unit}".strip()


class Choice(Format[str]):
    """One of a few values, each with a label."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        self.labels = labels

    def inputs(self, value: str) -> list[Input]:
        choices = {"": "Not set", **self.labels}
        if value and value not in self.labels:
            choices[AS_WRITTEN] = f'"{value}", as written'
        return [Input(choices=choices)]

    def read(self, value: str) -> Typed:
        return {MAIN: value if not value or value in self.labels else AS_WRITTEN}

    def write(self, typed: Typed, old: str) -> str:
        return old if typed[MAIN] == AS_WRITTEN else typed[MAIN]

    def describe(self, value: str) -> str:
        return self.labels.get(value, value)


YES_OR_NO = Choice({"true": "Yes", "false": "No"})


class Acl(Format[str]):
    """An access control list, which both schedulers write as users, one space, then groups.

    Each pattern matches a name that the scheduler accepts.
    """

    WHO = {"": "Not set", "listed": "These users and groups", "everyone": "Everyone", "nobody": "Nobody"}

    def __init__(self, user_pattern: re.Pattern[str], group_pattern: re.Pattern[str]) -> None:
        self.patterns = {"users": user_pattern, "groups": group_pattern}

    def inputs(self, value: str) -> list[Input]:
        return [
            Input("who", choices=self.WHO),
            Input("users", "Users", example="ana, bo", depends_on="who", used_for=["listed"]),
            Input("groups", "Groups", example="etl, ml", depends_on="who", used_for=["listed"]),
        ]

    def read(self, value: str) -> Typed:
        user_part, _, group_part = value.partition(" ")
        users = ", ".join(split_names(user_part))
        groups = ", ".join(split_names(group_part))
        if "*" in (users, groups):
            return {"who": "everyone", "users": "", "groups": ""}
        if users or groups:
            return {"who": "listed", "users": users, "groups": groups}
        return {"who": "nobody" if value else "", "users": "", "groups": ""}

    def write(self, typed: Typed, old: str) -> str:
        if typed["who"] != "listed":
            return {"": "", "everyone": "*", "nobody": " "}[typed["who"]]
        users = parse_names(typed, "users", self.patterns["users"])
        groups = parse_names(typed, "groups", self.patterns["groups"])
        if not (users or groups):
            raise BadInput("Name a user or a group, or choose Nobody.", "users")
        return f"{','.join(users)} {','.join(groups)}".rstrip()

    def describe(self, value: str) -> str:
        typed = self.read(value)
        if typed["who"] != "listed":
            return typed["who"]
        return describe_people(split_names(typed["users"]), split_names(typed["groups"]))


class ListFormat(ABC):
    """How a list, such as the placement rules, is edited: as a row of inputs for each entry."""

    noun: str  # What one entry is called.
    entry_format: Format[Entry]
    is_ordered = False  # Whether the user chooses the order.
    also_writes: Sequence[str] = ()  # The other settings that may hold some of the list.

    @abstractmethod
    def parse(self, setting: str, text: str) -> list[Entry]:
        """Returns the entries in one setting's text. Raises ValueError if rows of inputs cannot show them."""

    def read(self, setting: str, written: Mapping[str, str]) -> list[Entry]:
        """Returns the whole list, from the settings of a queue or from the global ones."""
        return self.parse(setting, written.get(setting, ""))

    def setting_in_use(self, setting: str, written: Mapping[str, str]) -> str:
        """Returns the setting to edit as text if `read` fails."""
        return setting

    def entry_format_for(self, entries: list[Entry]) -> Format[Entry]:
        """Returns a format that gives all these entries the same inputs, so that they line up in a table."""
        return self.entry_format

    @abstractmethod
    def write(self, setting: str, entries: list[Entry], written: Mapping[str, str]) -> dict[str, str]:
        """Returns the new text of each setting that holds the list. Raises `BadInput`."""


def split_names(text: str) -> list[str]:
    """Returns the names in a text that has commas between them."""
    return [name.strip() for name in text.split(",") if name.strip()]


def parse_names(typed: Typed, input_name: str, pattern: re.Pattern[str]) -> list[str]:
    """Returns the names in an input, each once. Raises `BadInput` if one does not match the pattern."""
    names = split_names(typed[input_name])
    for name in names:
        if not pattern.fullmatch(name):
            advice = " Put commas between names." if " " in name else ""
            raise BadInput(f'"{name}" is not a name that the scheduler accepts here.{advice}', input_name)
    return list(dict.fromkeys(names))


def describe_people(users: Sequence[str], groups: Sequence[str]) -> str:
    """Returns users and groups in words, such as `users ana, bo and group etl`."""
    parts = []
    for noun, names in (("user", users), ("group", groups)):
        if list(names) == ["*"]:
            parts.append(f"every {noun}")
        elif names:
            plural = "s" if len(names) > 1 else ""
            parts.append(f"{noun}{plural} {', '.join(names)}")
    return " and ".join(parts)
