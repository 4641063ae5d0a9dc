// Finding the daemon. Starting, installing and upgrading it are left to bridge/start_daemon.py.

import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'

import { ROOT } from './bundle.js'
import { Failure } from './failure.js'

const WINDOWS = process.platform === 'win32'
const STARTER = join(ROOT, 'bridge', 'start_daemon.py')
const STARTER_TIMEOUT_MS = 90_000

function home() {
  const { CST_AI_HOME, LOCALAPPDATA, XDG_STATE_HOME } = process.env
  const state = WINDOWS ? LOCALAPPDATA || '~/AppData/Local' : XDG_STATE_HOME || '~/.local/state'
  return resolve((CST_AI_HOME || join(state, 'cstai')).replace(/^~(?=$|[\\/])/, () => homedir()))
}

/** `{address, pid, version}` of the running daemon, or null. */
export function findDaemon() {
  try {
    const endpoint = JSON.parse(readFileSync(join(home(), 'endpoint.json'), 'utf8'))
    // Node cannot ask who owns a pipe, and anybody may take the name of a dead daemon's. Signal 0
    // throws unless the process exists and is ours.
    process.kill(endpoint.pid, 0)
    return endpoint
  } catch {
    return null
  }
}

/** A listening daemon's endpoint. With `reconnect`, one stopped on purpose stays stopped. */
export async function startDaemon({ signal, reconnect = false }) {
  const options = {
    signal,
    // Windows looks for a program in the working directory first, so it must not be the user's.
    cwd: ROOT,
    env: { ...process.env, CST_AI_HOME: home() },
    timeout: STARTER_TIMEOUT_MS,
    windowsHide: true,
  }
  const faults = []
  for (const [program, ...flags] of interpreters()) {
    const args = [...flags, STARTER, ...(reconnect ? ['--reconnect'] : [])]
    let answer
    try {
      answer = JSON.parse((await promisify(execFile)(program, args, options)).stdout)
    } catch (error) {
      signal?.throwIfAborted()
      if (error.code !== 'ENOENT')
        faults.push(`${program}: ${lastLine(error.stderr || error.message)}`)
      continue
    }
    if (!answer.ok) throw new Failure(answer)
    return answer
  }
  throw Failure.unavailable(
    ['no Python 3.9 or later was found to start the daemon', ...faults].join('; '),
    `Install uv with \`${WINDOWS ? 'winget install astral-sh.uv' : 'pipx install uv'}\`, or ` +
      'Python 3.11-3.13, and restart DSH; or set CST_AI_PYTHON to the Python of CST Studio Suite.',
  )
}

const lastLine = (text) => text.trim().split('\n').at(-1)

/** Commands that may run the starter, which needs only the standard library. */
function interpreters() {
  const usual = WINDOWS
    ? [
        [join(ROOT, '.venv', 'Scripts', 'python.exe')],
        ['py', '-3'],
        ['python'],
        ['C:\\Program Files\\CST Studio Suite 2026\\Python\\python.exe'],
      ]
    : [[join(ROOT, '.venv', 'bin', 'python')], ['python3']]
  const chosen = process.env.CST_AI_PYTHON ? [[process.env.CST_AI_PYTHON]] : []
  return [...chosen, ...usual, ['uv', 'run', '--no-project', '--python', '3.12']]
}
