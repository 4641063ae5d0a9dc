"""Real PowerShell, in a daemon's environment and working folder."""

import subprocess

from tests.interop import toolbox

BRIDGE = toolbox.ROOT / "adapters" / "powershell" / "cst_ai_tool_bridge.ps1"
OFFLINE = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}


def powershell(daemon, *arguments, input=b""):
    """Commands find the bridge script in `$env:BRIDGE`."""
    return subprocess.run(
        [toolbox.powershell(), "-NoProfile", "-NonInteractive", *arguments],
        input=input,
        capture_output=True,
        cwd=daemon.cwd,
        env=daemon.env | OFFLINE | {"BRIDGE": str(BRIDGE)},
        timeout=300,
    )


def bridge(daemon, *arguments, input=b""):
    return powershell(daemon, "-File", BRIDGE, *arguments, input=input)
