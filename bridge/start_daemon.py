"""Have the daemon running, and print its endpoint or a failure envelope as one line of JSON.

Clients that speak to the daemon themselves run this when they cannot connect, or find it older
than they are. Any Python from 3.9 will do, with no packages.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

from cstai_daemon.client.install import PrivateEnvironment
from cstai_daemon.client.lifecycle import start_daemon
from cstai_daemon.core.errors import CstAiError
from cstai_daemon.core.home import Home


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=float, default=20.0, metavar="SECONDS")
    parser.add_argument(
        "--reconnect", action="store_true", help="do not restart a daemon stopped on purpose"
    )
    parser.add_argument(
        "--install", action="store_true", help="only install the private environment, visibly"
    )
    options = parser.parse_args()
    home = Home()
    try:
        if options.install:
            home.create()
            PrivateEnvironment(home).install()
        else:
            endpoint = start_daemon(home, wait_s=options.wait, reconnecting=options.reconnect)
            print(json.dumps({"ok": True, **endpoint}))
    except CstAiError as error:
        print(json.dumps(error.envelope()))
        return 1 if options.install else 0
    return 0


if __name__ == "__main__":
    sys.exit(main())
