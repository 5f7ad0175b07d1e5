"""A session: its context, what its role may see, and its transaction."""

import time
from dataclasses import dataclass, field
from typing import Any, TypeVar

from standin import errors
from standin.account import parameters
from standin.account.account import SYSTEM_ROLES, Account
from standin.account.objects import (
    DEPTHS,
    Database,
    Role,
    Schema,
    Securable,
    Table,
    User,
    Warehouse,
)
from standin.account.transaction import Transaction
from standin.tokens import Name, Tokens, parse_name, spell

S = TypeVar("S", bound=Securable)


@dataclass(eq=False)
class Session:
    account: Account
    user: User
    role: str = "PUBLIC"
    warehouse: str | None = None
    database: str | None = None
    schema: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    transaction: Transaction = field(default_factory=Transaction)
    in_transaction: bool = False
    temporary: dict[Name, Table] = field(default_factory=dict)
    query_ids: list[str] = field(default_factory=list)

    def default(self, setting: str) -> Name:
        """One of the user's DEFAULT_ROLE, DEFAULT_WAREHOUSE and DEFAULT_NAMESPACE."""
        value = self.user.options.get(f"DEFAULT_{setting}")
        return parse_name(value) if value else ()

    def may_use_role(self, role: str) -> bool:
        held = self.account.inherited(self.user.roles)
        exists = self.account.get(Role, (role,)) is not None
        return exists and (role in held or "ACCOUNTADMIN" in held)

    def enter(
        self, role: str | None, warehouse: str | None, database: str | None, schema: str | None
    ) -> list[str]:
        """Takes up what exists of the context, and lists what was asked for but does not."""
        wanted = role or next(iter(self.default("ROLE")), "PUBLIC")
        self.role = wanted if self.may_use_role(wanted) else "PUBLIC"
        namespace = (*self.default("NAMESPACE"), None, None)
        self.warehouse = self._usable(
            Warehouse, warehouse or next(iter(self.default("WAREHOUSE")), None)
        )
        self.database = self._usable(Database, database or namespace[0])
        usual = (None if database else namespace[1]) or "PUBLIC"
        self.schema = self._usable(Schema, self.database, schema or usual)
        asked = {"role": role, "warehouse": warehouse, "database": database, "schema": schema}
        return [key for key, name in asked.items() if name and name != getattr(self, key)]

    def _usable(self, kind: type[Securable], *path: str | None) -> str | None:
        item = self.account.get(kind, tuple(part or "" for part in path))
        return item.name if item and self.may("USAGE", item) else None

    def parameter(self, name: str) -> Any:
        levels = (self.parameters, self.user.options, self.account.parameters, parameters.DEFAULTS)
        return next(level[name] for level in levels if name in level)

    def tokens(self, sql: str) -> Tokens:
        return Tokens.of(sql, self.parameter("QUOTED_IDENTIFIERS_IGNORE_CASE"))

    @property
    def is_admin(self) -> bool:
        return not self.account.inherited({self.role}).isdisjoint(SYSTEM_ROLES)

    def may(self, privilege: str | None, item: Securable) -> bool:
        """With no privilege named, whether the role holds any."""
        roles = self.account.inherited({self.role})
        held = {name for role, name in item.grants if role in roles}
        return self.is_admin or (privilege in held if privilege else bool(held))

    def require(self, privilege: str, item: Securable) -> None:
        if not self.may(privilege, item):
            raise forbidden(f"{item.KIND.lower()} '{item.name}'")

    def qualify(self, kind: type[Securable], name: Name) -> Name:
        lacking = DEPTHS[kind] - len(name)
        if lacking < 0:
            raise errors.syntax(f"in the name '{spell(name)}'.")
        context = (self.database, self.schema)[:lacking]
        if None in context:
            code, part = ("090105", "database") if not self.database else ("090106", "schema")
            message = f"This session does not have a current {part}. Use a qualified name."
            raise errors.SqlError(code, f"Cannot perform operation. {message}", "22000")
        return (*filter(None, context), *name)

    def container(self, path: Name) -> Securable | None:
        """The schema or database that holds a path, which the role must be able to use."""
        if len(path) == 1:
            return None
        return self.find(Schema if len(path) == 3 else Database, path[:-1], "USAGE")

    def lookup(self, kind: type[S], name: Name) -> S | None:
        path = self.qualify(kind, name)
        self.container(path)
        temporary = self.temporary.get(path)
        item = temporary if isinstance(temporary, kind) else self.account.get(kind, path)
        return item if item and self.may(None, item) else None

    def find(self, kind: type[S], name: Name, *privileges: str) -> S:
        item = self.lookup(kind, name)
        if item is None:
            raise errors.missing(kind.KIND.capitalize(), spell(self.qualify(kind, name)))
        for privilege in privileges:
            self.require(privilege, item)
        return item

    def visible(self, kind: type[S], within: Name = ()) -> list[S]:
        temporary = [t for p, t in self.temporary.items() if p[: len(within)] == within]
        items = self.account.all(kind, within) + [t for t in temporary if isinstance(t, kind)]
        return [item for item in items if self.may(None, item)]

    def end_transaction(self, commit: bool) -> None:
        with self.account.monitor:
            if commit:
                self.transaction.commit()
            else:
                self.transaction.rollback()
            self.in_transaction = False
            self.account.monitor.notify_all()

    def end_statement(self, succeeded: bool) -> None:
        self.transaction.last_used = time.monotonic()
        aborts = not succeeded and self.parameter("TRANSACTION_ABORT_ON_ERROR")
        if aborts or not self.in_transaction:
            self.end_transaction(commit=succeeded)


def forbidden(what: str) -> errors.SqlError:
    message = f"SQL access control error:\nInsufficient privileges to operate on {what}"
    return errors.SqlError("003001", message, "42501")
