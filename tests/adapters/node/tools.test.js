import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import * as apis from '../../../adapters/node/apis.js'
import * as row from '../../../adapters/node/index.js'
import { activate, agentNamed, jobRegistry, scriptedDaemon, until } from './scripted.js'

const RUNNING = {
  ok: true,
  run_id: 'r',
  finished: false,
  execution_status: 'RUNNING',
  needs_attention: null,
}
const COMPLETED = { ...RUNNING, finished: true, execution_status: 'COMPLETED' }
const agent = agentNamed('session-1')

test('activation leaves the daemon alone', async (t) => {
  const daemon = await scriptedDaemon(t, () => COMPLETED)
  await activate(row)
  const { tools } = await activate(apis, { config: { catalogPath: ' ' } })
  assert.deepEqual(Object.keys(tools), ['universe_api_search'])
  assert.deepEqual([daemon.requests, daemon.starts()], [[], []])
})

test('the session and its current folder go with a call, whatever the model says', async (t) => {
  const daemon = await scriptedDaemon(t, () => COMPLETED)
  const { tools } = await activate(row, {
    services: { workingDirectory: { get: () => '/moved/here' } },
  })
  await tools.cancel_cst_ai_run.execute({ run_id: 'r', client: 'another', cwd: '/' }, { agent })
  const { client, cwd } = daemon.requests[0].params
  assert.deepEqual({ client, cwd }, { client: 'session-1', cwd: '/moved/here' })
})

test('every wait ends before its tool times out', async (t) => {
  const daemon = await scriptedDaemon(t, () => COMPLETED)
  const { tools } = await activate(row)
  for (const [name, args] of [
    ['run_cst_ai_task', {}],
    ['resume_cst_ai_run', { wait_s: null }],
    ['get_cst_ai_run_status', { wait_s: 1e9 }],
  ]) {
    await tools[name].execute(args, {})
    const { wait_s } = daemon.requests.at(-1).params
    assert.ok(wait_s > 60 && wait_s * 1000 < tools[name].timeoutMs, `${name} waits ${wait_s} s`)
  }
})

test('maxWaitS shortens waits, and a wrong one is only logged', async (t) => {
  const daemon = await scriptedDaemon(t, () => COMPLETED)
  const { tools } = await activate(row, { config: { maxWaitS: 7 } })
  await tools.run_cst_ai_task.execute({}, {})
  assert.equal(daemon.requests[0].params.wait_s, 7)
  const wrong = await activate(row, { config: { maxWaitS: 'soon' } })
  assert.ok(wrong.tools.run_cst_ai_task)
  assert.match(wrong.logged[0], /maxWaitS/)
})

test('an argument cannot turn one tool into another', async (t) => {
  const daemon = await scriptedDaemon(t, () => COMPLETED)
  const { tools } = await activate(row)
  await tools.show_cst_ai_file.execute({ action: 'preview' }, {})
  await tools.plan_cst_ai_task.execute({ action: 'run' }, {})
  assert.deepEqual(
    daemon.requests.map(({ method }) => method),
    ['preview', 'plan'],
  )
})

for (const ownerType of ['string', 'object']) {
  test(`an unfinished run is watched to its end where a job's owner is a ${ownerType}`, async (t) => {
    await scriptedDaemon(t, (_, __, count) => (count < 4 ? RUNNING : COMPLETED))
    const jobs = jobRegistry(ownerType)
    const { tools } = await activate(row, { services: { jobs } })
    assert.equal((await tools.run_cst_ai_task.execute({}, { agent })).job_id, 'cst-1')
    const { status, result } = await jobs.started[0].done
    assert.deepEqual([status, JSON.parse(result)], ['completed', COMPLETED])
  })
}

test('a job ends on a new need for attention, not on one that the agent knows', async (t) => {
  const needs = ['a dialog', 'a dialog', null, 'a licence']
  await scriptedDaemon(t, (_, __, count) => ({ ...RUNNING, needs_attention: needs[count - 1] }))
  const jobs = jobRegistry()
  const { tools } = await activate(row, { services: { jobs } })
  await tools.run_cst_ai_task.execute({}, { agent })
  assert.equal((await jobs.started[0].done).detail, 'the run needs attention: a licence')
})

test('one job watches a run, and cancelling it only stops the watching', async (t) => {
  const daemon = await scriptedDaemon(t, ({ params }) =>
    params.wait_s === 1 ? RUNNING : undefined,
  )
  const jobs = jobRegistry()
  const { tools } = await activate(row, { services: { jobs } })
  await tools.run_cst_ai_task.execute({ wait_s: 1 }, { agent })
  await tools.get_cst_ai_run_status.execute({ run_id: 'r', wait_s: 1 }, { agent })
  assert.equal(jobs.started.length, 1)
  await until(() => daemon.requests.length === 3)
  jobs.started[0].cancel()
  assert.equal((await jobs.started[0].done).status, 'killed')
  assert.deepEqual(
    daemon.requests.map(({ method }) => method),
    ['run', 'status', 'status'],
  )
})

test('a mere look at a run starts no job, and a refused job loses no answer', async (t) => {
  await scriptedDaemon(t, () => RUNNING)
  const jobs = jobRegistry('neither')
  const { tools, logged } = await activate(row, { services: { jobs } })
  await tools.get_cst_ai_run_status.execute({ run_id: 'r' }, { agent })
  assert.equal(logged.length, 0)
  assert.deepEqual(await tools.run_cst_ai_task.execute({}, { agent }), RUNNING)
  assert.match(logged[0], /no job watches r/)
})

for (const [inputModalities, file, blocks] of [
  [['text', 'image'], 'plot.png', ['text', 'image']],
  [['text'], 'plot.png', ['text']],
  [['text', 'image'], 'deleted.png', ['text']],
]) {
  test(`${file} is shown as ${blocks} to a model that takes ${inputModalities}`, async (t) => {
    const daemon = await scriptedDaemon(t, () => ({ ok: true, main_plot: join(daemon.home, file) }))
    writeFileSync(join(daemon.home, 'plot.png'), 'pixels')
    const services = {
      llm: { resolveModelInfo: async () => ({ inputModalities }) },
      attachments: { saveImage: async ({ data }) => ({ bytes: data.length }) },
    }
    const tool = (await activate(row, { services })).tools.show_cst_ai_file
    const content = tool.output.render({}, await tool.execute({}, { agent }))
    assert.deepEqual(
      content.map(({ type }) => type),
      blocks,
    )
    assert.equal(JSON.parse(content[0].text).main_plot, join(daemon.home, file))
  })
}

test('a model cannot choose the catalog, and the Markdown is no part of the result', async (t) => {
  const daemon = await scriptedDaemon(t, () => ({ totalMatches: 0, text: '# None' }))
  const tool = (await activate(apis)).tools.universe_api_search
  const args = { catalogPath: join(daemon.home, 'other.json') }
  const result = await tool.execute(args, {})
  assert.equal(daemon.requests[0].params.catalogPath, null)
  assert.deepEqual(result, { totalMatches: 0 })
  assert.deepEqual(tool.output.render(args, result), [{ type: 'text', text: '# None' }])
})

test('a catalog that the daemon refuses is logged, and no tool is registered', async (t) => {
  const data = { error_type: 'CATALOG_INVALID', message: 'records[3].cors is wrong' }
  await scriptedDaemon(
    t,
    (_, socket) => void socket.write(`${JSON.stringify({ error: { data } })}\n`),
  )
  const { tools, logged } = await activate(apis, { config: { catalogPath: '/catalog.json' } })
  assert.deepEqual(tools, {})
  assert.match(logged[0], /CATALOG_INVALID: records\[3\]\.cors/)
})
