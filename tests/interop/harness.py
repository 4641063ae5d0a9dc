"""The real DSH, with a home of its own and a scripted model on loopback as its only peer."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.interop import toolbox
from tests.interop.scripted_model import ScriptedModel

PROBE = {"id": "probe", "name": Path(__file__).with_name("dsh_probe.js").as_uri()}


class Harness:
    """One DSH profile with the bundle added to it."""

    def __init__(self, home, profile, bundle):
        self.home = home
        self.profile = profile
        path = [toolbox.pnpm().parent, toolbox.node().parent, os.environ["PATH"]]
        add = [toolbox.dsh(), "plugin", "--profile", profile, "add", bundle]
        with ScriptedModel() as model:
            env = os.environ | self._settings(model) | {"PATH": os.pathsep.join(map(str, path))}
            toolbox.run(*add, env=env, cwd=home)

    def _settings(self, model):
        return {
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "not-a-real-key",
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_SEARCH_BASE_URL": model.url,
        }

    def _command(self, folder, patches):
        overlay = folder / "overlay.yml"
        private = {"id": "session-log-deepseek", "config": {"enabled": False}}
        overlay.write_text(json.dumps([private, *patches]))
        return [toolbox.dsh(), "--profile", self.profile, "--patch", overlay]

    @contextmanager
    def boot(self, folder, env, model, patches=()):
        """DSH running in `folder`, for calling tools directly. It must exit cleanly."""
        log = folder / "dsh.log"
        with (
            log.open("w") as stderr,
            subprocess.Popen(
                self._command(folder, [*patches, {"insert": [PROBE]}]),
                cwd=folder,
                env=env | self._settings(model),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            ) as process,
        ):
            try:
                yield Booted(process, log)
                process.stdin.close()
                assert process.wait(120) == 0, log.read_text()
            finally:
                process.kill()

    def turn(self, folder, env, model, patches=()):
        """One headless turn, as long as the model's script."""
        command = [*self._command(folder, patches), "Follow the script."]
        return toolbox.run(*command, cwd=folder, env=env | self._settings(model), timeout=400)


class Booted:
    def __init__(self, process, log):
        self._process = process
        self.log = log
        self.tools = {schema["name"]: schema for schema in self._read()}

    def _read(self):
        line = self._process.stdout.readline()
        assert line, self.log.read_text()
        return json.loads(line)

    def execute(self, name, args, **options):
        """DSH's own outcome: `isError`, `content` and `value`."""
        print(json.dumps({"name": name, "args": args} | options), file=self._process.stdin)
        self._process.stdin.flush()
        return self._read()

    def call(self, name, **args):
        outcome = self.execute(name, args)
        assert not outcome["isError"], outcome
        return outcome["value"]
