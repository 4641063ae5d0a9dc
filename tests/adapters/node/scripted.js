// Stand-ins for what lies on either side of the adapter: a daemon that answers by script on a real
// socket, a starter that is a real process, and the few DSH services that the rows use.

import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

import { VERSION } from '../../../adapters/node/bundle.js'

/** `answer(request, socket, count)` returns the result, or undefined to leave the caller waiting. */
export async function scriptedDaemon(t, answer) {
  const home = mkdtempSync(join(tmpdir(), 'cstai-'))
  const endpoint = { address: join(home, 'socket'), pid: process.pid, version: VERSION }
  const requests = []
  const sockets = new Set()
  const server = createServer((socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)))
    const lines = createInterface(socket).on('error', () => {})
    lines.on('line', (line) => {
      const request = JSON.parse(line)
      const result = answer(request, socket, requests.push(request))
      if (result !== undefined) socket.write(`${JSON.stringify({ id: request.id, result })}\n`)
    })
  })
  await new Promise((listening) => server.listen(endpoint.address, listening))

  const log = join(home, 'starts')
  const starter = `#!/bin/sh\nshift; echo "$*" >> '${log}'; cat '${home}/starter.json'\n`
  writeFileSync(join(home, 'python'), starter, { mode: 0o700 })
  Object.assign(process.env, { CST_AI_HOME: home, CST_AI_PYTHON: join(home, 'python') })
  t.after(() => {
    sockets.forEach((socket) => socket.destroy())
    server.close()
    rmSync(home, { recursive: true })
  })

  const daemon = {
    home,
    requests,
    sockets,
    publish: (changes) =>
      writeFileSync(join(home, 'endpoint.json'), JSON.stringify({ ...endpoint, ...changes })),
    starterSays: (value) => writeFileSync(join(home, 'starter.json'), JSON.stringify(value)),
    /** The flags of each start. */
    starts: () => (existsSync(log) ? readFileSync(log, 'utf8').split('\n').slice(0, -1) : []),
  }
  daemon.publish()
  daemon.starterSays({ ok: true, ...endpoint })
  return daemon
}

export async function activate(row, { config, services = {} } = {}) {
  const tools = {}
  const logged = []
  const log = (line) => logged.push(line)
  const ctx = {
    tools: { register: (tool) => (tools[tool.name] = tool) },
    logger: { warn: log, error: log },
    get: (name) => services[name],
    inject: ([name], use) => services[name] && use(services),
  }
  await row.apply(ctx, config)
  return { tools, logged }
}

export function agentNamed(id) {
  return { id, options: {}, session: { id, header: { cwd: '/started/here' } } }
}

/** DSH's job registry; `ownerType` is 'string' in 0.2 and 'object' in 0.1. */
export function jobRegistry(ownerType = 'string') {
  const started = []
  function start({ owner, run }) {
    if (typeof owner !== ownerType) throw new TypeError('wrong kind of owner')
    return `cst-${started.push(run(ownerType === 'string' ? { updateProgress() {} } : undefined))}`
  }
  return { started, start }
}

export async function until(condition) {
  const signal = AbortSignal.timeout(60_000)
  while (!condition()) await sleep(5, null, { signal })
}
