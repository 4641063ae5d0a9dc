// The DSH row `universe-api-search`.

import { randomUUID } from 'node:crypto'

import { readJson } from './bundle.js'
import { call } from './client.js'

export const name = 'universe-api-search'
export const inject = ['tools']

/** The first call of all may have to install the daemon, and DSH's boot waits for this row. */
const ACTIVATION_TIMEOUT_MS = 300_000

export async function apply(ctx, config) {
  const catalog = { catalogPath: config?.catalogPath ?? null, generation: randomUUID() }
  try {
    if (String(catalog.catalogPath ?? '').trim()) await validate(catalog)
    ctx.tools.register(searchTool(catalog))
  } catch (error) {
    // Throwing would stop DSH 0.1 from booting, and the CST tools with it.
    const reason = `universe_api_search is not available: ${error.message}`
    ctx.logger.error(reason)
    // DSH's own log is shown nowhere by default; it reports its failed rows on stderr too.
    console.error(reason)
  }
}

async function validate(catalog) {
  const signal = AbortSignal.timeout(ACTIVATION_TIMEOUT_MS)
  for (;;) {
    try {
      return await call('catalog.search', { ...catalog, limit: 1 }, { signal })
    } catch (error) {
      if (error.envelope?.error_type !== 'DAEMON_STARTING') throw error
    }
  }
}

function searchTool(catalog) {
  // The daemon renders the Markdown, but it is no part of the result. DSH hands the same arguments
  // object to `execute` and to `render`, so that is what carries it from one to the other.
  const markdown = new WeakMap()
  return {
    ...readJson('src/cstai_daemon/catalog/data/tool.json'),
    timeoutMs: 120_000,
    isConcurrencySafe: () => true,
    output: {
      schema: { type: 'object' },
      render: (args, result) => [
        { type: 'text', text: markdown.get(args) ?? JSON.stringify(result) },
      ],
    },
    async execute(args, { signal } = {}) {
      // The catalog comes last, so that a model cannot choose a file.
      const params = { ...args, ...catalog, withText: true }
      const { text, ...result } = await call('catalog.search', params, { signal })
      if (args instanceof Object) markdown.set(args, text)
      return result
    },
  }
}
