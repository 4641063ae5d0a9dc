// Calls to the daemon from Node: it is started when absent, and found again when it dies.

import { randomUUID } from 'node:crypto'

import { VERSION } from './bundle.js'
import { findDaemon, startDaemon } from './endpoint.js'
import { Failure, envelopeOf } from './failure.js'
import { Disconnected, exchange } from './pipe.js'

/** How long the daemon may stay silent beyond the wait that it was asked for. */
const ANSWER_S = 120
/** `run` and `resume` with no `wait_s` wait to the end, but a Node timer holds only 24 days. */
const LONGEST_WAIT_S = 20 * 24 * 3600
/** A request that kills the daemon must not be sent for ever. */
const MAX_QUICK_LOSSES = 20
const QUICK_S = 10
const UPGRADE_INTERVAL_S = 60
const SUBMITTING = ['run', 'resume']

const nowS = () => performance.now() / 1000
let upgradeTriedAtS = -Infinity

/** An action's envelope. Rejects only when `signal` aborts. */
export function request(action, params, options) {
  return call(action, withContext(action, params), options).catch(envelopeOf)
}

/** `params` with what the daemon must know about its caller, unless they already say it. */
export function withContext(action, params) {
  const { CST_AI_CLIENT, USERNAME, USER } = process.env
  return {
    cwd: process.cwd(),
    client: CST_AI_CLIENT || USERNAME || USER || 'node',
    client_version: VERSION,
    // The same id goes with every resend, so that a reconnect never submits a second run.
    ...(SUBMITTING.includes(action) && { request_id: randomUUID() }),
    ...params,
  }
}

/** A method's result. Throws `Failure`. */
export async function call(method, params, { signal } = {}) {
  const startedS = nowS()
  let endpoint = await currentDaemon(signal)
  let reconnect = false
  let quickLosses = 0
  for (;;) {
    const sentS = nowS()
    try {
      const sent = reconnect ? afterWaiting(params, sentS - startedS) : params
      const timeoutS = ANSWER_S + Math.min(longestWaitS(method, sent), LONGEST_WAIT_S)
      return await exchange(endpoint.address, method, sent, { signal, timeoutS })
    } catch (error) {
      if (!(error instanceof Disconnected)) throw error
      quickLosses = nowS() - sentS < QUICK_S ? quickLosses + 1 : 0
      if (quickLosses === MAX_QUICK_LOSSES) throw Failure.unavailable(error.message)
      reconnect ||= error.reached
      endpoint = await startDaemon({ signal, reconnect })
    }
  }
}

async function currentDaemon(signal) {
  const endpoint = findDaemon()
  if (!endpoint) return startDaemon({ signal })
  const older = VERSION.localeCompare(endpoint.version, 'en', { numeric: true }) > 0
  if (!older || nowS() - upgradeTriedAtS < UPGRADE_INTERVAL_S) return endpoint
  upgradeTriedAtS = nowS()
  return startDaemon({ signal })
}

function longestWaitS(method, { wait_s }) {
  if (wait_s > 0) return wait_s
  return wait_s == null && SUBMITTING.includes(method) ? Infinity : 0
}

function afterWaiting(params, waitedS) {
  return params.wait_s > 0 ? { ...params, wait_s: Math.max(0, params.wait_s - waitedS) } : params
}
