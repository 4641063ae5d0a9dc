// Showing a plot to the model.

import { readFile } from 'node:fs/promises'
import { basename } from 'node:path'

/** A DSH attachment of the PNG, or null when the model must make do with its path. */
export async function attachPlot(ctx, { agent, signal }, path) {
  try {
    // On DSH 0.1 an image that the model cannot take fails the whole turn.
    if (!agent || !(await takesImages(ctx, agent, signal))) return null
    const image = { data: await readFile(path), mediaType: 'image/png', name: basename(path) }
    // The reference may hold undefined members, which DSH refuses in a result.
    return JSON.parse(JSON.stringify(await ctx.get('attachments').saveImage(image)))
  } catch (error) {
    ctx.logger.warn(`cst-tools: the plot was not attached: ${error.message}`)
    return null
  }
}

async function takesImages(ctx, agent, signal) {
  const { provider, model } = { ...agent.options, ...agent.session.requestHeader?.()?.config }
  const info = await ctx.get('llm')?.resolveModelInfo(provider, model, signal)
  return info?.inputModalities?.includes('image')
}
