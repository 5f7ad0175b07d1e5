"""Usage: python -m bench.parts BINARY CONFIG FILE

Loads an Arrow file as the Spark data source does, with one task and no Spark.
"""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa


def main() -> None:
    binary, config, source = sys.argv[1:]
    part, pipe = [binary, "part", "--config", config], subprocess.PIPE
    load = json.loads(subprocess.check_output([*part, "begin"]))["load"]
    batches = pa.ipc.open_file(source)
    with subprocess.Popen([*part, "write", load, "0"], stdin=pipe, stdout=pipe) as task:
        with pa.ipc.new_stream(task.stdin, batches.schema) as stream:
            for index in range(batches.num_record_batches):
                stream.write_batch(batches.get_batch(index))
        parts = json.loads(task.communicate()[0])["parts"]
    Path("parts.json").write_text(json.dumps(parts))
    subprocess.run([*part, "commit", load, "parts.json"], check=True)


if __name__ == "__main__":
    main()
