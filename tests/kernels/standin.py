"""An NVBench program with the probe inside it, for machines without a GPU.

    python standin.py EVENTS.jsonl 'SUITE/base-*/run.json' [the options of replay.py]

It replays a recording. Under the probe, every state that ran on a GPU also launches what the first
timed region of EVENTS did, which is a file that the real probe wrote. With "old" for EVENTS it
marks no region, as an old NVBench does. ROBUSTCMP_PROBE must name a file, so that none is compiled.
"""

import json
import os
import runpy
import sys
from pathlib import Path


def write_events(source, result, log, output):
    events = [] if source == "old" else list(map(json.loads, Path(source).read_text().splitlines()))
    work = [event for event in events if event.get("region") == 0]
    lines, text, regions = [event for event in events if event["event"] in ("jit", "error")], "", 0
    for benchmark in json.loads(result.read_text())["benchmarks"]:
        for state in benchmark["states"]:
            text += f"Run:  {benchmark['name']} [{state['name']}]\n"
            if events and benchmark["devices"] and not state["is_skipped"]:
                lines.append({"event": "region", "log_bytes": len(text.encode())})
                lines += [event | {"region": regions} for event in work]
                regions += 1
    log.write_text(text)
    output.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def main(source, *arguments):
    words = list(arguments)
    log = None
    if "--md" in words:
        log = Path(words.pop(words.index("--md") + 1))
        words.remove("--md")
    runpy.run_path(str(Path(__file__).parents[1] / "replay.py"))["main"](*words)
    if folder := os.environ.get("ROBUSTCMP_PROBE_FOLDER"):
        assert "--profile" in words and Path(os.environ["CUDA_INJECTION64_PATH"]).is_file()
        result = Path(words[words.index("--jsonbin") + 1])
        write_events(source, result, log, Path(folder, f"{os.getpid()}.jsonl"))


if __name__ == "__main__":
    main(*sys.argv[1:])
