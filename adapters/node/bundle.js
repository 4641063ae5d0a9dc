// The files of this bundle, wherever DSH has installed it.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

export const readText = (path) => readFileSync(join(ROOT, path), 'utf8')
export const readJson = (path) => JSON.parse(readText(path))

export const VERSION = readJson('package.json').version
