"""A host for snowsink.wasm in wasmtime-py, which loads a JSON Lines file as one commit.

Usage: load.py COMPONENT CONFIG FILE

CONFIG is a JSON file whose `sink` holds a token or the private key itself, since the component
reads no files. The table is named after FILE, unless CONFIG names one.
"""

import json
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from wasmtime import Config, Engine, Store, WasiConfig
from wasmtime.component import Component, Linker, Variant

INTERFACE = "snowsink:sink/loader@0.1.0"
PAGE_BYTES = 1 << 20


class SinkError(Exception):
    def __init__(self, error: Any) -> None:
        at = error.payload.at
        place = f"{at.source}, line {at.line}: " if at else ""
        super().__init__(f"{error.tag}: {place}{error.payload.message}")
        self.may_have_landed = error.tag in ("unknown-outcome", "fenced")


class Sink:
    """An instance of the component, with HTTP, clocks and random numbers, and nothing else."""

    def __init__(self, path: str) -> None:
        settings = Config()
        settings.cache = True  # Compiling takes seconds.
        engine = Engine(settings)
        linker = Linker(engine)
        linker.add_wasip2()
        linker.add_wasi_http()
        self.store = Store(engine)
        self.store.set_wasi(WasiConfig())
        self.store.set_wasi_http()
        self.instance = linker.instantiate(self.store, Component.from_file(engine, path))

    def call(self, name: str, *arguments: object) -> Any:
        interface = self.instance.get_export_index(self.store, INTERFACE)
        index = self.instance.get_export_index(self.store, name, interface)
        function = self.instance.get_func(self.store, index) if index else None
        if not function:
            sys.exit(f"The component does not export {name} in {INTERFACE}.")
        result = function(self.store, *arguments)
        if isinstance(result, Variant):  # wasmtime-py unwraps a result, and only errors are tagged.
            raise SinkError(result)
        return result


def pages(path: Path) -> Iterator[SimpleNamespace]:
    read = 0
    with open(path, encoding="utf-8", newline="\n") as file:
        # Even with no records, a page names its table.
        first = file.readlines(PAGE_BYTES)
        for lines in chain([first], iter(lambda: file.readlines(PAGE_BYTES), [])):
            yield SimpleNamespace(
                sequence=read,
                start=SimpleNamespace(source=str(path), line=read + 1),
                lines=[],
                name=path.stem,
                route=[],
                changes=[],
                constants=[],
                **{"is-replay": False},
                body=Variant("json-text", "".join(lines)),
            )
            read += len(lines)


def stage(sink: Sink, config: str, name: str, path: Path) -> object:
    """The writer is dropped on return, so that nothing is on its way when a load is aborted."""
    writer = sink.call("[static]writer.open", config, False, False)
    try:
        for page in pages(path):
            sink.call("[method]writer.write", writer, name, page)
        return sink.call("[method]writer.prepare", writer, name)
    finally:
        writer.drop(sink.store)


def load(sink: Sink, config: str, path: Path) -> int:
    name = f"{time.time_ns() // 1_000_000}-{secrets.token_hex(8)}"
    committer = sink.call("[static]committer.open", config, None)
    try:
        part = stage(sink, config, name, path)
        receipt = sink.call("[method]committer.commit", committer, name, [part], None, [])
        sink.call("[method]committer.settle", committer)
        return int(receipt.rows)
    except SinkError as error:
        if not error.may_have_landed:
            with suppress(SinkError):  # A later sweep takes what is left.
                sink.call("[method]committer.abort", committer, name)
        raise
    finally:
        committer.drop(sink.store)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    component, config, source = sys.argv[1:]
    settings = json.dumps(json.loads(Path(config).read_text())["sink"])
    try:
        print(f"Loaded {load(Sink(component), settings, Path(source))} rows.")
    except SinkError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
