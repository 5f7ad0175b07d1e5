"""Everything that one account remembers."""

import threading
import uuid
from dataclasses import dataclass, field
from typing import Any, TypeVar

from standin.account.objects import Role, Securable, Stage
from standin.errors import SqlError
from standin.storage.store import AZURE_ACCOUNT, INTERNAL_BUCKET, Store
from standin.tokens import Name
from standin.values.result import Result

S = TypeVar("S", bound=Securable)

ADMIN = "ACCOUNTADMIN"
SYSTEM_ROLES = (ADMIN, "SECURITYADMIN", "USERADMIN", "SYSADMIN")


@dataclass
class Statement:
    """A line of the query history."""

    sql: str
    kind: str
    query_tag: str
    nested: bool
    used_warehouse: bool = False
    error: SqlError | None = None
    query_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    result: Result | None = field(default=None, repr=False)


@dataclass(frozen=True)
class FutureGrant:
    container: Name
    kind: type[Securable]
    role: str
    privilege: str


class Account:
    def __init__(self, name: str) -> None:
        self.name = name
        # Held while a statement runs, except when it waits for a table.
        self.monitor = threading.Condition()
        self.objects: dict[tuple[type[Securable], Name], Securable] = {}
        self.future_grants: set[FutureGrant] = set()
        self.parameters: dict[str, Any] = {}
        self.history: list[Statement] = []
        self.statements: dict[str, Statement] = {}
        self.store = Store()
        self.cloud = "S3"
        # The stages of users and tables, by their owner.
        self.implicit_stages: dict[Securable, Stage] = {}
        for role in (*SYSTEM_ROLES, "PUBLIC"):
            self.add(Role((role,)))

    def get(self, kind: type[S], path: Name) -> S | None:
        found = self.objects.get((kind, path))
        return found if isinstance(found, kind) else None

    def all(self, kind: type[S], within: Name = ()) -> list[S]:
        found = [item for item in list(self.objects.values()) if isinstance(item, kind)]
        return sorted((i for i in found if i.path[: len(within)] == within), key=lambda i: i.path)

    def add(self, item: S) -> S:
        item.give(item.owner)
        for grant in self.future_grants:
            if type(item) is grant.kind and item.path[: len(grant.container)] == grant.container:
                item.grants.add((grant.role, grant.privilege))
        self.objects[type(item), item.path] = item
        return item

    def inherited(self, roles: set[str]) -> set[str]:
        """The roles, and every role that is granted to them."""
        found = roles | {"PUBLIC"}
        granted = {r for name in found if (role := self.get(Role, (name,))) for r in role.roles}
        return found if granted <= found else self.inherited(found | granted)

    def internal_stage(self, path: Name, area: str) -> Stage:
        prefix = f"{area}/{uuid.uuid4()}/"
        bucket = f"{AZURE_ACCOUNT}/{INTERNAL_BUCKET}" if self.cloud == "AZURE" else INTERNAL_BUCKET
        return Stage(path, cloud=self.cloud, bucket=bucket, prefix=prefix)

    def stages(self) -> list[Stage]:
        return [*self.implicit_stages.values(), *self.all(Stage)]
