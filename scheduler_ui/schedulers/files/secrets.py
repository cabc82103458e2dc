"""Recognises passwords and keys by their names, and replaces their values with `REDACTED`."""

import re

REDACTED = "REDACTED"
SECRET_NAME = re.compile(
    r"passw|passphrase|secret|credential|token|keytab|account\.key|(?:pass|pwd|key)(?![\w.-])", re.IGNORECASE
)
SECRET_WORDS = ("pass", "pwd", "secret", "credential", "token", "key")  # Every such name has one of these.
UP_TO_VALUE = r"""[\w.-]{0,200}+["']?[\s#,]*+(?:[:=<]|value)"""  # What follows that word if a value is given.

# Neighbouring comments match as one, because editors comment out a name and its value line by line.
XML_COMMENTS = re.compile(r"<!--.*?(?:-->(?!\s*+<!--)|\Z)", re.DOTALL)
LINE_COMMENTS = re.compile(r"(?:#(?<!\S#)|!(?<![^\n]!)).*+(?:\n[ \t]*+[#!].*+)*+")

# A secret's name. The scheduler's own keys are none, even for a queue called `token`, and nor is the bare word `key`.
NAME = rf"(?!yarn\.scheduler\.capacity\.|root\.|key(?![\w.-]))(?=[\w.-]*?(?:{SECRET_NAME.pattern}))[\w.-]++"
# A switch, a variable or an amount of a resource is no secret.
HARMLESS = r"(?!(?:true|false|\$\{[\w.-]++\}|[0-9]{1,3}[%w]?)(?![^\s<])|[0-9]++[,\]}])"
YAML_VALUE = r"""(?:"(?:(?!-->)[^"\n])*+"|'(?:(?!-->)[^'\n])*+'|(?:(?!-->|[,}](?:\s|$))\S)++)"""
# The ways to write a secret. Each pattern ends with its value, and takes linear time.
SECRET_PATTERNS = (
    # <name>db.password</name><value>x</value>
    rf"<name>\s*+{NAME}\s*+</name>(?s:(?!<name|</property|<value>).)*+<value>{HARMLESS}"
    r"(?P<value>(?s:(?!</value|-->).)++)",
    # name="db.password" value="x", and a Kubernetes variable's `name:` and `value:`
    rf"""name(?:=|: )["']?{NAME}["']?[\s#,]++value(?:=|: ){HARMLESS}(?P<value>{YAML_VALUE})""",
    # DB_PASSWORD=x, also inside a URL
    rf"(?<![\w.-]){NAME}[ \t]*+=[ \t]*+{HARMLESS}(?P<value>(?:(?!</|/>| ?-->)[^\r\n])++)",
    # dbPassword: x. If more words follow, it is a sentence.
    rf"""(?:^|[#{{,]|<!--)[ \t]*+(?:- )?["']?{NAME}["']?:[ \t]++{HARMLESS}"""
    rf"(?P<value>{YAML_VALUE})(?=[ \t]*+(?:[\r#,}}]|-->|$))",
    # https://ana:x@example.com
    r"://[^\s/:@]*+:(?P<value>(?:(?!-->)[^\s/@<])++)(?=@)",
)


def redact(text: str) -> str:
    """Returns the text with the value of each secret replaced. Every line keeps its number."""
    if _may_hold_secret(text):
        for pattern in SECRET_PATTERNS:
            text = re.sub(pattern, _replace_value, text, flags=re.IGNORECASE | re.MULTILINE)
    return text


def redact_comments(text: str) -> str:
    """Returns an XML, YAML or `key=value` text with the secrets in its comments replaced."""
    if not _may_hold_secret(text):
        return text
    return _comment_pattern(text).sub(lambda comments: redact(comments[0]), text)


def has_comments(text: str) -> bool:
    return _comment_pattern(text).search(text) is not None


def _may_hold_secret(text: str) -> bool:
    """Rules out most texts, far more quickly than the patterns would."""
    if "@" in text and "://" in text:
        return True
    lower_case = text.lower()
    return any(re.search(word + UP_TO_VALUE, lower_case) for word in SECRET_WORDS)


def _comment_pattern(text: str) -> re.Pattern[str]:
    return XML_COMMENTS if text.lstrip().startswith("<") else LINE_COMMENTS


def _replace_value(match: re.Match[str]) -> str:
    before_value = match.string[match.start() : match.start("value")]
    line_breaks = re.findall(r"\r?\n", match["value"])
    return before_value + REDACTED + "".join(line_breaks)
