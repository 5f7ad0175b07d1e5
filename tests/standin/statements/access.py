"""GRANT, REVOKE and USE."""

from standin import errors
from standin.account.account import FutureGrant
from standin.account.objects import KINDS, Database, Role, Schema, Securable, User, Warehouse
from standin.account.run import Run
from standin.account.session import Session, forbidden
from standin.tokens import Tokens
from standin.values.result import Result

PLURALS = {f"{name}S": kind for name, kind in KINDS.items()}


def grant_or_revoke(run: Run, tokens: Tokens) -> Result:
    session = run.session
    session.end_transaction(commit=True)
    giving = tokens.expect("GRANT", "REVOKE") == "GRANT"
    if not session.is_admin:
        raise forbidden(f"account '{session.account.name}'")
    if tokens.accept("ROLE"):
        role = session.find(Role, tokens.name())
        tokens.expect("TO" if giving else "FROM")
        holder: Role | User
        if tokens.expect("ROLE", "USER") == "ROLE":
            holder = session.find(Role, tokens.name())
        else:
            holder = session.find(User, tokens.name())
        (holder.roles.add if giving else holder.roles.discard)(role.name)
    else:
        _privileges(session, tokens, giving)
    tokens.finish()
    return Result.status()


def _privileges(session: Session, tokens: Tokens, giving: bool) -> None:
    names = tokens.separated(lambda: " ".join(t.keyword for t in tokens.until(",", "ON").items))
    tokens.expect("ON")
    kind: type[Securable]
    if extent := tokens.accept("ALL", "FUTURE"):
        kind = PLURALS[tokens.expect(*PLURALS)]
        tokens.expect("IN")
        container = session.find(KINDS[tokens.expect("DATABASE", "SCHEMA")], tokens.name()).path
        items = session.account.all(kind, container) if extent == "ALL" else []
    else:
        kind = KINDS[tokens.expect(*KINDS)]
        items = [session.find(kind, tokens.name())]
    tokens.expect("TO" if giving else "FROM")
    tokens.accept("ROLE")
    role = session.find(Role, tokens.name()).name
    tokens.accept("COPY CURRENT GRANTS", "REVOKE CURRENT GRANTS")
    everything = [*kind.privileges(), "OWNERSHIP"]
    if names in (["ALL"], ["ALL PRIVILEGES"]):
        names = kind.privileges() if giving else everything
    elif unknown := set(names) - set(everything):
        message = f"Invalid object type '{kind.KIND}' for privilege '{min(unknown)}'."
        raise errors.compilation("003008", message)
    elif giving and "OWNERSHIP" in names:
        names = everything
    for name in names:
        for item in items:
            (item.grants.add if giving else item.grants.discard)((role, name))
        if extent == "FUTURE":
            future = session.account.future_grants
            (future.add if giving else future.discard)(FutureGrant(container, kind, role, name))


def use(run: Run, tokens: Tokens) -> Result:
    session = run.session
    tokens.expect("USE")
    kind = KINDS[tokens.accept("ROLE", "WAREHOUSE", "DATABASE", "SCHEMA") or "DATABASE"]
    name = tokens.name()
    tokens.finish()
    if kind is Role and session.may_use_role(name[0]):
        session.role = name[0]
    elif kind is Role or not (item := session.lookup(kind, name)):
        message = "Object does not exist, or operation cannot be performed."
        raise errors.compilation("002043", message, "02000")
    elif isinstance(item, Warehouse):
        session.warehouse = item.name
    elif isinstance(item, Database):
        session.database, session.schema = item.name, "PUBLIC"
    elif isinstance(item, Schema):
        session.database, session.schema = item.path
    return Result.status()
