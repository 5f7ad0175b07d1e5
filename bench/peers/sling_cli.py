"""Sling. 1.4.11 is the last release with the program inside a wheel."""

import os
import sysconfig
from pathlib import Path

from bench.peers.binary import become
from bench.peers.target import SOURCE

PROGRAM = Path(sysconfig.get_path("purelib"), "sling_linux_amd64/bin/sling-linux-amd64")


def main() -> None:
    PROGRAM.chmod(0o755)
    os.environ["TARGET"] = "snowflake://bench:bench@bench/BENCH?schema=PUBLIC&insecureMode=true"
    # Its driver checks OCSP for uploads regardless, and crashes if the cache server is off.
    # The cache request goes to the counting server, through the proxy that `become` sets.
    os.environ["SF_OCSP_RESPONSE_CACHE_SERVER_ENABLED"] = "true"
    flatten = ["--src-options={flatten: 1}"] if SOURCE.suffix == ".jsonl" else []
    become(
        PROGRAM,
        "run",
        f"--src-stream=file://{SOURCE}",
        "--tgt-conn=TARGET",
        "--tgt-object=public.events",
        "--mode=full-refresh",
        *flatten,
    )


if __name__ == "__main__":
    main()
