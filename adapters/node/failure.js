/** A call that failed, with the envelope that says why and what to do. */
export class Failure extends Error {
  constructor(envelope) {
    // DSH shows a thrown error's message and nothing else.
    super(`${envelope.error_type}: ${envelope.message} (${envelope.hint})`)
    this.envelope = envelope
  }

  /** A failure that the daemon had no chance to describe. */
  static of(code, message, hint) {
    return new Failure({
      ok: false,
      tool_surface_version: '1.17.0',
      error_type: code,
      stage: null,
      message,
      hint,
      detail: null,
      run_id: null,
      traceback_in_response: false,
    })
  }

  static unavailable(message, hint = '`cstai doctor` shows why the daemon does not answer.') {
    return Failure.of('DAEMON_UNAVAILABLE', message, hint)
  }
}

/** For `promise.catch`: a failure is data to a tool's caller, and anything else is still thrown. */
export function envelopeOf(error) {
  if (error instanceof Failure) return error.envelope
  throw error
}
