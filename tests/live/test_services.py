"""What the stages, Snowpipe and streaming are taken to do, where their documentation is silent."""

import pytest


@pytest.mark.parametrize("stage", ["@~", "@S"])
def test_list_spells_paths_as_a_sweep_expects(snowsink, db, stage):
    dead = "snowsink/1-00000000/"
    snowsink.load([{"id": 1}], method="files", table=None, stage=stage, path=dead)
    assert db.sql(f"LIST '{stage}/{dead}'")
    snowsink.load([{"id": 1}], "--scope", "s", method="copy", stage=stage)
    assert not db.sql(f"LIST '{stage}/{dead}'")


@pytest.mark.parametrize("codec", ["GZIP", "DEFLATE", "RAW_DEFLATE", "ZSTD"])
def test_a_pipe_reads_each_codec_and_reports_a_file_by_the_path_it_was_given(snowsink, db, codec):
    db.sql("CREATE TABLE T (ID NUMBER)")
    db.sql("CREATE STAGE S")
    file_format = f"FILE_FORMAT = (TYPE = JSON COMPRESSION = {codec})"
    db.sql(f"CREATE PIPE P AS COPY INTO T FROM (SELECT $1:id FROM @S) {file_format}")
    settings = {"stage": "@S", "path": "a=1/é b", "snowpipe": "P", "compression": codec}
    snowsink.load([{"id": 1}], method="files", table=None, **settings)
    assert db.select() == [(1,)]


def test_a_channel_keeps_an_offset_token_of_kilobytes(snowsink, db):
    for number in range(20):
        snowsink.file(f"in/{number}.jsonl", [{"id": number}])
    folder = snowsink.directory / "in"
    runs = [snowsink.load(folder, "--scope", "s", method="streaming") for _ in range(2)]
    assert [run.report["loaded"] for run in runs] == [20, 0]
    assert len(db.rows()) == 20


def test_the_default_pipe_changes_no_text(snowsink, db):
    texts = ["\\N", "", " a ", "null", '{"a": 1}']
    records = [{"id": at, "s": text, "v": text} for at, text in enumerate(texts)]
    snowsink.load(records, method="streaming", columns={"v": {"type": "VARIANT"}})
    assert db.values("S") == db.values("V") == texts
