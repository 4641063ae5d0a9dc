// One JSON-RPC exchange on the daemon's named pipe or Unix socket.

import { connect } from 'node:net'

import { Failure } from './failure.js'

const NEWLINE = 0x0a

/** The connection ended with no reply. `reached` says whether the daemon had accepted it. */
export class Disconnected extends Error {
  constructor(reached) {
    super(reached ? 'the daemon closed the connection' : "nothing listens at the daemon's address")
    this.reached = reached
  }
}

/** Python writes -0.0, and DSH refuses a result that holds it. */
export const parseJson = (text) => JSON.parse(text, (_, value) => (value === 0 ? 0 : value))

/** The method's result. Aborting `signal` hangs up, which cancels nothing in the daemon. */
export async function exchange(address, method, params, { signal, timeoutS }) {
  const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })
  const { result, error } = parseJson(await sendLine(address, request, signal, timeoutS))
  if (!error) return result
  if (error.data?.error_type) throw new Failure(error.data)
  const hint = '`cstai logs` has the reason. If the daemon is an older release, stop it.'
  throw Failure.of('UNEXPECTED', `the daemon answered ${method} with: ${error.message}`, hint)
}

function sendLine(address, line, signal, timeoutS) {
  signal?.throwIfAborted()
  const socket = connect({ path: address })
  const chunks = []
  let reached = false
  let timer, leave
  return new Promise((resolve, reject) => {
    leave = () => reject(signal.reason)
    signal?.addEventListener('abort', leave)
    const silent = () =>
      Failure.unavailable(`the daemon did not answer in ${Math.round(timeoutS)} s`)
    timer = setTimeout(() => reject(silent()), timeoutS * 1000)
    socket.on('connect', () => {
      reached = true
      socket.write(`${line}\n`)
    })
    socket.on('data', (chunk) => {
      chunks.push(chunk)
      if (chunk.includes(NEWLINE)) resolve(Buffer.concat(chunks).toString())
    })
    // 'close' follows every error, and an error with no listener would end all of DSH.
    socket.on('error', () => {})
    socket.on('close', () => reject(new Disconnected(reached)))
  }).finally(() => {
    clearTimeout(timer)
    signal?.removeEventListener('abort', leave)
    socket.destroy()
  })
}
