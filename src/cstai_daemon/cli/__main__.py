"""`python -m cstai_daemon.cli`, for where `cstai` is not on the PATH."""

import sys

from cstai_daemon.cli import main

sys.exit(main())
