"""Random changes, cut at random, leave the table equal to a map that applied them in order."""

from random import Random

import pytest

from support.inputs import DEBEZIUM, UNAVAILABLE, event
from support.second_engine import replay

KEY, VALUES = ("tenant", "id"), ("a", "b")
BLANK = dict.fromkeys(VALUES)
CHANGES = 90


def random_key(rng):
    return rng.choice("xy"), rng.randrange(7)


def named(key):
    return dict(zip(KEY, key, strict=True))


def random_values(rng, n):
    """Each value is new, null or absent."""
    return {
        name: rng.choice([None, f"{name}{n}", f"{name}{n}"])
        for name in VALUES
        if rng.random() < 0.7
    }


def upserts(rng, partial=False, order_by=None):
    model, records = {}, []
    for n in range(CHANGES):
        key, values = random_key(rng), random_values(rng, n) | {"at": rng.randrange(8, 13)}
        records.append(named(key) | values)
        if not (order_by and key in model and values["at"] < model[key]["at"]):
            model[key] = BLANK | (model.get(key, {}) if partial else {}) | values
    return records, model


def changes(rng, soft_delete=False):
    """A source's log: only rows that are there are updated, moved or deleted."""
    live, deleted, records = {}, {}, []
    for n in range(CHANGES):
        key, values, draw = random_key(rng), random_values(rng, n), rng.random()
        if draw < 0.02:
            records.append(event("t"))
            deleted, live = deleted | live, {}
        elif key not in live:
            live[key] = BLANK | values
            records.append(event("c", named(key) | live[key]))
        elif draw < 0.3:
            records.append(event("d", named(key)))
            deleted[key] = live.pop(key)
        else:
            target = random_key(rng)
            target = target if draw < 0.5 and target not in live else key
            deleted[key] = live.pop(key)
            live[target] = deleted[key] | values
            row = named(target) | dict.fromkeys(VALUES, UNAVAILABLE) | values
            records.append(event("u", row, before=named(key)))
    if not soft_delete:
        return records, live
    marked = ((deleted, True), (live, False))
    return records, {
        k: v | {"_snowsink_deleted": gone} for rows, gone in marked for k, v in rows.items()
    }


KINDS = {
    "upsert": (upserts, {}),
    "partial": (upserts, {"partial": True}),
    "ordered": (upserts, {"order_by": "at"}),
    "cdc": (changes, {}),
    "soft": (changes, {"soft_delete": True}),
}


def load_changes(snowsink, kind, seed, *arguments, batch_sizes=(None, 20)):
    """Gives the rows that the model ends with."""
    rng = Random(seed)
    generate, settings = KINDS[kind]
    records, model = generate(rng, **settings)
    config = {
        "input": {"page_bytes": rng.choice([200, 2000, 1 << 20])},
        "batching": {"count": rng.randint(15, CHANGES)},
    }
    snowsink.load(
        records,
        *arguments,
        *("--workers", rng.randint(1, 4)),
        *(DEBEZIUM if generate is changes else ()),
        config=config,
        mode="cdc" if generate is changes else "upsert",
        key=list(KEY),
        batch_size=rng.choice(batch_sizes),
        **settings,
    )
    return [named(key) | values for key, values in sorted(model.items())]


def by_key(rows):
    lowered = [{name.lower(): value for name, value in row.items()} for row in rows]
    return sorted(lowered, key=lambda row: (row["tenant"], row["id"]))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_the_table_equals_the_model(snowsink, db, method, kind, seed):
    expected = load_changes(snowsink, kind, f"{kind} {method} {seed}")
    assert by_key(db.rows()) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_statements_give_the_model_on_a_second_engine(snowsink, standin, kind):
    # Under a scope every statement carries its rows as a literal.
    expected = load_changes(snowsink, kind, kind, "--scope", "s", batch_sizes=[None])
    changes = ("CREATE", "ALTER", "INSERT", "MERGE", "UPDATE", "DELETE")
    sent = [each.sql for each in standin.statements if each.kind in changes and not each.error]
    ours = [sql for sql in sent if '"_SNOWSINK_SCOPE' not in sql and '"_SNOWSINK_LEDGER' not in sql]
    assert by_key(replay(ours, "T")) == expected
