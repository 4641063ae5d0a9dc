"""The few exceptions that we raise, split by whose fault it was."""

from __future__ import annotations

from cstai_daemon.core.codes import HINTS

TOOL_SURFACE_VERSION = "1.17.0"


class CstAiError(Exception):
    """A failure that a client can act on.

    `code` becomes the envelope's `error_type`. `hint` says what to do next, and defaults to the
    code's general advice. `detail` must be expressible as JSON.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        hint: str | None = None,
        detail: object = None,
        stage: str | None = None,
    ) -> None:
        # Both go into `args`, so that the error survives pickling out of a child process.
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.hint = hint or HINTS[code]
        self.detail = detail
        self.stage = stage

    def __str__(self) -> str:
        return self.message

    def envelope(self, run_id: str | None = None) -> dict[str, object]:
        """The failure as every client receives it."""
        return {
            "ok": False,
            "tool_surface_version": TOOL_SURFACE_VERSION,
            "error_type": self.code,
            "stage": self.stage,
            "message": self.message,
            "hint": self.hint,
            "detail": self.detail,
            "run_id": run_id,
            "traceback_in_response": False,
        }


class InputError(CstAiError):
    """The caller's fault: the request, task, model or file must change."""


class EngineError(CstAiError):
    """The solver's fault: it is absent, refused the model or failed to solve it."""


class MachineError(CstAiError):
    """The machine's fault: the disk, the database or the daemon itself."""


def as_our_error(error: Exception) -> CstAiError:
    """Any exception as a failure that a client can be told of."""
    if isinstance(error, CstAiError):
        return error
    if isinstance(error, OSError):
        return MachineError("RUN_STORE_ERROR", str(error))
    return MachineError("UNEXPECTED", f"{type(error).__name__}: {error}")
