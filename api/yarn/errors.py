"""Errors in the ResourceManager's own format and words, because its clients match on them."""

import re


class RemoteError(Exception):
    """An error that is sent as a `RemoteException`. By default it is a bad request."""

    status = 400
    java_class = "org.apache.hadoop.yarn.webapp.BadRequestException"
    cause = "java.lang.Exception: "  # Releases before 3.5 start the message with this.

    def __init__(self, message: str, before_3_5: str = "") -> None:
        super().__init__(message)
        self.before_3_5 = before_3_5 or self.cause + message

    def body(self, release: str) -> dict[str, dict[str, str]]:
        """Returns the JSON that this release of Hadoop would send."""
        major_and_minor = [int(part) for part in re.findall(r"\d+", release)[:2]]
        return {
            "RemoteException": {
                "exception": self.java_class.rpartition(".")[2],
                "message": self.before_3_5 if major_and_minor < [3, 5] else str(self),
                "javaClassName": self.java_class,
            }
        }


class BadId(RemoteError):
    cause = "java.lang.IllegalArgumentException: "


class IllegalArgument(RemoteError):
    java_class = "java.lang.IllegalArgumentException"
    cause = ""


class NotFound(RemoteError):
    status = 404
    java_class = "org.apache.hadoop.yarn.webapp.NotFoundException"


def unknown_constant_error(enum: str, name: str) -> IllegalArgument:
    return IllegalArgument(f"No enum constant org.apache.hadoop.yarn.api.records.{enum}.{name}")


def invalid_choice_error(what: str, value: str, choices: tuple[str, ...]) -> RemoteError:
    return RemoteError(f"Invalid {what} {value} specified. It should be one of [{', '.join(choices)}]")
