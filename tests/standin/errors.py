"""Failures of a statement, with Snowflake's codes."""


class SqlError(Exception):
    def __init__(self, code: str, message: str, state: str = "22000") -> None:
        super().__init__(f"{code} ({state}): {message}")
        self.code = code
        self.state = state
        self.message = message


class Cancelled(SqlError):
    """Ends a statement from outside, so no exception handler sees it."""

    def __init__(self, code: str = "000604", message: str = "SQL execution canceled") -> None:
        super().__init__(code, message, "57014")


def compilation(code: str, message: str, state: str = "42601") -> SqlError:
    return SqlError(code, f"SQL compilation error:\n{message}", state)


def syntax(message: str) -> SqlError:
    return compilation("001003", f"syntax error {message}", "42000")


def missing(kind: str, name: str) -> SqlError:
    return compilation("002003", f"{kind} '{name}' does not exist or not authorized.", "42S02")


def invalid_identifier(name: str) -> SqlError:
    return compilation("000904", f"invalid identifier '{name}'", "42000")


def unsupported(what: str) -> SqlError:
    return SqlError("000002", f"Unsupported feature in the stand-in: {what}", "0A000")


def bad_value(code: str, message: str) -> SqlError:
    return SqlError(code, message, "22000")
