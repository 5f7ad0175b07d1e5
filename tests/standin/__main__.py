"""Serves until interrupted, after writing a token and then a config into a directory."""

import argparse
import contextlib
import json
import shutil
import signal
import time
from pathlib import Path

from standin import StandIn


def _publish(path: Path, text: str) -> None:
    """Whoever waits for the file never sees half of it."""
    draft = path.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m standin", description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    config_file = directory / "snowsink.json"
    config_file.unlink(missing_ok=True)
    endings = {signal.SIGINT, signal.SIGTERM}
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    with StandIn() as standin, contextlib.suppress(KeyboardInterrupt):
        config = standin.config()
        config["network"]["ca_file"] = str(shutil.copy(standin.ca_file, directory))
        _publish(directory / "token", standin.token)
        _publish(config_file, json.dumps(config, indent=2) + "\n")
        print(f"The stand-in is at {standin.url}; its config is {config_file}", flush=True)
        while True:
            time.sleep(0.2)


main()
