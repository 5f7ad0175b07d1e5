"""Answers as the driver protocol and the SQL API spell them."""

from bench.server.catalog import DATABASE, SCHEMA, Answer
from bench.server.run import Json, Run


def row_type(answer: Answer) -> list[Json]:
    first = answer.rows[0] if answer.rows else [None] * len(answer.columns)
    shape = {"nullable": True, "length": 16777216, "byteLength": None, "precision": 18, "scale": 0}
    return [
        shape | {"name": name, "type": "fixed" if isinstance(value, int) else "text"}
        for name, value in zip(answer.columns, first, strict=True)
    ]


def row_set(answer: Answer) -> list[list[str | None]]:
    return [[None if value is None else str(value) for value in row] for row in answer.rows]


def driver_result(run: Run, ids: list[str]) -> Json:
    answer = run.results[ids[0]]
    data = {
        "queryId": ids[0],
        "queryResultFormat": "json",
        "statementTypeId": answer.kind,
        "rowtype": row_type(answer),
        "rowset": row_set(answer),
        "total": len(answer.rows),
        "returned": len(answer.rows),
        "parameters": [],
        "finalDatabaseName": DATABASE,
        "finalSchemaName": SCHEMA,
    }
    if len(ids) > 1:
        data["statementTypeId"] = 0xA000
        data["resultIds"] = ",".join(ids)
        data["resultTypes"] = ",".join(str(run.results[each].kind) for each in ids)
    return data | answer.extra


def api_result(run: Run, ids: list[str]) -> Json:
    answer = run.results[ids[0]]
    rows = len(answer.rows)
    metadata = {"numRows": rows, "rowType": row_type(answer), "partitionInfo": [{"rowCount": rows}]}
    result = {"code": "090001", "sqlState": "00000", "statementHandle": ids[0]}
    handles = {"statementHandles": ids} if len(ids) > 1 else {}
    return result | handles | {"resultSetMetaData": metadata, "data": row_set(answer)}


def session() -> Json:
    return {
        "token": "token",
        "sessionToken": "token",
        "masterToken": "master",
        "validityInSeconds": 3600,
        "masterValidityInSeconds": 14400,
        "sessionId": 1,
        "serverVersion": "9.0.0",
        "parameters": [
            {"name": "AUTOCOMMIT", "value": True},
            {"name": "CLIENT_TELEMETRY_ENABLED", "value": False},
        ],
        "sessionInfo": {"databaseName": DATABASE, "schemaName": SCHEMA},
    }
