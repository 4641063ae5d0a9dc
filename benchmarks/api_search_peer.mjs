// Times dsh-universe-api through its plugin interface: node THIS_FILE MODULES_ROOT CATALOG < queries
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const [root, catalogPath] = process.argv.slice(2)
const queries = JSON.parse(readFileSync(0, 'utf8'))
const entry = createRequire(join(root, 'package.json')).resolve('dsh-universe-api')
const plugin = await import(pathToFileURL(entry))

let tool
const context = { tools: { register: (registered) => void (tool = registered) } }
const exec = { signal: new AbortController().signal }
const search = (query) => tool.execute({ query }, exec)

let began = performance.now()
await plugin.apply(context, { catalogPath })
await search('weather')
const loadMs = performance.now() - began

for (const query of queries) await search(query)
const queryMs = []
const names = []
for (const query of queries) {
  began = performance.now()
  const { results } = await search(query)
  queryMs.push(performance.now() - began)
  names.push(results.map((result) => result.name))
}
console.log(JSON.stringify({ load_ms: loadMs, query_ms: queryMs, names }))
