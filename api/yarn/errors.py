"""Errors in the ResourceManager's own shape and words, which its clients match on."""

import re


class RemoteError(Exception):
    """`cause` is the Java exception that releases before 3.5 name at the start of the message."""

    status = 400
    java_class = "org.apache.hadoop.yarn.webapp.BadRequestException"
    cause = "java.lang.Exception: "

    def __init__(self, message: str, before_3_5: str = "") -> None:
        super().__init__(message)
        self.before_3_5 = before_3_5 or self.cause + message

    def body(self, release: str) -> dict[str, dict[str, str]]:
        is_old = [int(part) for part in re.findall(r"\d+", release)[:2]] < [3, 5]
        return {
            "RemoteException": {
                "exception": self.java_class.rpartition(".")[2],
                "message": self.before_3_5 if is_old else str(self),
                "javaClassName": self.java_class,
            }
        }


class BadId(RemoteError):
    cause = "java.lang.IllegalArgumentException: "


class IllegalArgument(RemoteError):
    java_class = "java.lang.IllegalArgumentException"
    cause = ""


class Missing(RemoteError):
    status = 404
    java_class = "org.apache.hadoop.yarn.webapp.NotFoundException"


def no_constant(enum: str, name: str) -> IllegalArgument:
    return IllegalArgument(f"No enum constant org.apache.hadoop.yarn.api.records.{enum}.{name}")


def not_one_of(what: str, value: str, choices: tuple[str, ...]) -> RemoteError:
    return RemoteError(f"Invalid {what} {value} specified. It should be one of [{', '.join(choices)}]")
