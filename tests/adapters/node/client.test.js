import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { test } from 'node:test'

import { request } from '../../../adapters/node/client.js'
import { scriptedDaemon, until } from './scripted.js'

const OK = { ok: true }

test('a running daemon is called with no process', async (t) => {
  const daemon = await scriptedDaemon(t, () => OK)
  assert.deepEqual(await request('status', { run_id: 'r' }), OK)
  assert.deepEqual(daemon.starts(), [])
  assert.equal(daemon.requests[0].params.cwd, process.cwd())
})

test('a home may begin with ~', async (t) => {
  const daemon = await scriptedDaemon(t, () => OK)
  Object.assign(process.env, {
    HOME: dirname(daemon.home),
    CST_AI_HOME: `~/${basename(daemon.home)}`,
  })
  assert.deepEqual(await request('list', {}), OK)
  assert.deepEqual(daemon.starts(), [])
})

test('a reply may arrive in pieces that split a character', async (t) => {
  await scriptedDaemon(t, (_, socket) => {
    const reply = Buffer.from('{"result":{"path":"天线"}}\n')
    const middle = reply.indexOf('天') + 1
    socket.write(reply.subarray(0, middle), () =>
      setTimeout(() => socket.write(reply.subarray(middle)), 20),
    )
  })
  assert.deepEqual(await request('list', {}), { path: '天线' })
})

test('negative zero becomes zero', async (t) => {
  await scriptedDaemon(t, (_, socket) => void socket.write('{"result":{"phase":[-0.0]}}\n'))
  assert.ok(Object.is((await request('list', {})).phase[0], 0))
})

const STALE_ENDPOINTS = {
  absent: (daemon) => rmSync(join(daemon.home, 'endpoint.json')),
  damaged: (daemon) => writeFileSync(join(daemon.home, 'endpoint.json'), '{"addr'),
  'of a dead process': (daemon) => daemon.publish({ pid: spawnSync('true').pid }),
  'where nothing listens': (daemon) => daemon.publish({ address: join(daemon.home, 'gone') }),
}
for (const [kind, spoil] of Object.entries(STALE_ENDPOINTS)) {
  test(`an endpoint ${kind} calls for the starter`, async (t) => {
    const daemon = await scriptedDaemon(t, () => OK)
    spoil(daemon)
    assert.deepEqual(await request('list', {}), OK)
    assert.deepEqual(daemon.starts(), [''])
  })
}

test("the starter's failure is handed on as it is", async (t) => {
  const daemon = await scriptedDaemon(t, () => OK)
  const starting = { ok: false, error_type: 'DAEMON_STARTING', message: 'installing numpy' }
  STALE_ENDPOINTS.absent(daemon)
  daemon.starterSays(starting)
  assert.deepEqual(await request('list', {}), starting)
})

test('only an older daemon is offered an upgrade, and not on every call', async (t) => {
  const daemon = await scriptedDaemon(t, () => OK)
  daemon.publish({ version: '10.0.0' })
  await request('list', {})
  assert.equal(daemon.starts().length, 0)
  daemon.publish({ version: '2.9.0' })
  await request('list', {})
  await request('list', {})
  assert.equal(daemon.starts().length, 1)
})

test('a run is sent again under the same id, with what is left of its wait', async (t) => {
  const daemon = await scriptedDaemon(t, (_, socket, count) =>
    count > 1 ? OK : void socket.destroy(),
  )
  assert.deepEqual(await request('run', { wait_s: 100 }), OK)
  const [first, second] = daemon.requests.map(({ params }) => params)
  assert.ok(first.request_id)
  assert.equal(second.request_id, first.request_id)
  assert.ok(second.wait_s < 100)
  assert.deepEqual(daemon.starts(), ['--reconnect'])
})

test('a daemon that always hangs up is given up on', async (t) => {
  await scriptedDaemon(t, (_, socket) => void socket.destroy())
  assert.equal((await request('list', {})).error_type, 'DAEMON_UNAVAILABLE')
})

test('a silent daemon meets a deadline', async (t) => {
  const daemon = await scriptedDaemon(t, () => {})
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const answer = request('status', { wait_s: 30 })
  while (!daemon.requests.length) await new Promise(setImmediate)
  t.mock.timers.tick(150_000)
  assert.equal((await answer).message, 'the daemon did not answer in 150 s')
})

test('an abort hangs up and sends nothing more', async (t) => {
  const daemon = await scriptedDaemon(t, () => {})
  const stop = new AbortController()
  const answer = request('run', {}, { signal: stop.signal })
  await until(() => daemon.requests.length)
  stop.abort()
  await assert.rejects(answer, { name: 'AbortError' })
  await until(() => !daemon.sockets.size)
  assert.equal(daemon.requests.length, 1)
})
