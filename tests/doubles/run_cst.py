"""Start a stand-in for CST Studio Suite, and print one JSON line: {"pid", "env", "log"}.

A daemon started with `env` added to its environment attaches to it. `log` gains one JSON line for
each finished solve. The stand-in runs until the process `pid` is killed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARIES = HERE / "python_cst_libraries"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solve-seconds", type=float, default=0.1)
    parser.add_argument("--samples", type=int, default=1001, help="frequencies in each curve")
    parser.add_argument("--replay", help="a solved .cst whose curves every solve then yields")
    parser.add_argument("--folder", help="give it again to restart under the same env and log")
    parser.add_argument("--foreground", action="store_true", help="be the stand-in, do not detach")
    return parser.parse_args()


def detach():
    child = subprocess.Popen(
        [sys.executable, __file__, *sys.argv[1:], "--foreground"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=os.name != "nt",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    print(child.stdout.readline().decode().strip() or sys.exit("It failed: try --foreground."))


def serve(arguments):
    sys.path[:0] = [str(HERE), str(LIBRARIES)]
    from stand_in.server import Server
    from stand_in.world import Options, World

    folder = Path(arguments.folder or tempfile.mkdtemp(prefix="cst-stand-in-")).resolve()
    options = Options(arguments.solve_seconds, arguments.samples, arguments.replay)
    server = Server(World(folder, options))
    search_path = filter(None, [str(LIBRARIES), os.environ.get("PYTHONPATH")])
    env = {
        "CST_AI_PYTHON": sys.executable,
        "CST_AI_LIBRARIES": str(LIBRARIES),
        "CST_AI_STAND_IN": str(folder),
        "PYTHONPATH": os.pathsep.join(search_path),
    }
    print(json.dumps({"pid": os.getpid(), "env": env, "log": str(server.world.log)}), flush=True)
    server.serve_forever()


if __name__ == "__main__":
    arguments = parse_arguments()
    if arguments.foreground:
        serve(arguments)
    else:
        detach()
