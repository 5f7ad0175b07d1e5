"""Hand this process over to a loader that is a native program."""

import os
from pathlib import Path
from typing import NoReturn


def become(program: Path, *arguments: str) -> NoReturn:
    # Not every update check has a switch: send any stray request to the counting server instead.
    proxy = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), os.environ["BENCH_URL"])
    direct = {"NO_PROXY": ".localhost,bench.snowflakecomputing.com"}
    os.execve(program, [program.name, *arguments], os.environ | proxy | direct)
