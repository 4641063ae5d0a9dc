// Calls through a user's own PowerShell script, named by CST_AI_BRIDGE.

import { execFile } from 'node:child_process'
import { resolve } from 'node:path'

import { ROOT } from './bundle.js'
import { withContext } from './client.js'
import { Failure } from './failure.js'
import { parseJson } from './pipe.js'

const POWERSHELL = process.platform === 'win32' ? 'powershell.exe' : 'pwsh'
const FLAGS = ['-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'Bypass', '-File']
/** A Windows command line holds 32,767 characters; a longer request goes on stdin. */
const MAX_ARGUMENT_LENGTH = 30_000

/** An action's envelope. Rejects only when `signal` aborts. */
export function requestThroughBridge(script, action, params, { signal } = {}) {
  const text = JSON.stringify(withContext(action, params))
  const encoded = Buffer.from(text).toString('base64')
  const inline = encoded.length <= MAX_ARGUMENT_LENGTH
  const args = [...FLAGS, resolve(script), action, ...(inline ? [encoded] : [])]
  const options = { signal, cwd: ROOT, maxBuffer: Infinity, windowsHide: true }

  return new Promise((answer, reject) => {
    const child = execFile(POWERSHELL, args, options, (error, stdout, stderr) => {
      if (signal?.aborted) return reject(signal.reason)
      answer(envelopeIn(stdout) ?? silentBridge(stderr.trim() || error?.code || stdout).envelope)
    })
    // A script that exits without reading breaks the pipe; the callback reports why it exited.
    child.stdin.on('error', () => {})
    child.stdin.end(inline ? '' : text)
  })
}

function envelopeIn(output) {
  try {
    const envelope = parseJson(output.trim())
    return 'ok' in envelope ? envelope : null
  } catch {
    return null
  }
}

function silentBridge(reason) {
  return Failure.unavailable(
    `${POWERSHELL} printed no envelope from CST_AI_BRIDGE: ${String(reason).slice(-1000)}`,
    'Unset CST_AI_BRIDGE, which the tools no longer need, or point it at a working bridge script.',
  )
}
