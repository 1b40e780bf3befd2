import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from '../shared/core/errors.ts';
import { requireFormat } from '../shared/storage/stored-format.ts';
import { UsageError, unreadableFile } from './errors.ts';

/** JSON files that hold tokens or passwords, and that only their owner can read. */

const FORMAT = 1;

export async function writePrivateFile(path: string, content: object): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(draft, JSON.stringify({ format: FORMAT, ...content }), { mode: 0o600 });
  await rename(draft, path);
}

export async function readPrivateFile<Content>(path: string): Promise<Content | undefined> {
  let parsed: Content & { format: unknown };
  try {
    parsed = JSON.parse(await readFile(path, 'utf8'));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    // The parser's own message would quote the file.
    throw error instanceof SyntaxError
      ? new UsageError(`${path} is damaged. Delete it.`)
      : unreadableFile(path, error);
  }
  requireFormat(parsed.format, FORMAT, path);
  return parsed;
}
