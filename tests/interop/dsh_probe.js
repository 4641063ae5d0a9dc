// A DSH plugin that lets a test call tools with no model: a JSON line in, a JSON line out.

import { createInterface } from 'node:readline'

export const name = 'probe'
export const inject = ['tools', 'loader']

export function apply(ctx) {
  // Not awaited: the loader is waiting for this row too.
  serve(ctx)
    .catch(console.error)
    .finally(() => ctx.get('appExit')(0))
}

async function serve(ctx) {
  await ctx.loader.await()
  const say = (value) => process.stdout.write(`${JSON.stringify(value)}\n`)
  say(ctx.tools.schemas())
  for await (const line of createInterface(process.stdin)) {
    const { name, args, abortAfterMs = 600_000 } = JSON.parse(line)
    const signal = AbortSignal.timeout(abortAfterMs)
    const { isError, content, value } = await ctx.tools.execute({
      callId: 'probe',
      name,
      arguments: args,
      signal,
    })
    say({ isError, content, value })
  }
}
