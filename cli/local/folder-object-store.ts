import { randomUUID } from 'node:crypto';
import { link, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../../shared/core/errors.ts';
import type { ObjectStore, StoredObject } from '../../shared/storage/object-store.ts';

const DRAFT_SUFFIX = '.draft';

/** A folder in place of S3. An object is written under another name and synced first, so it is never torn. */
export class FolderObjectStore implements ObjectStore {
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  async put(key: string, body: Buffer): Promise<void> {
    await rename(await this.#draft(key, body), this.#path(key));
  }

  async create(key: string, body: Buffer): Promise<boolean> {
    const draft = await this.#draft(key, body);
    try {
      await link(draft, this.#path(key));
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      throw error;
    } finally {
      await rm(draft);
    }
  }

  get(key: string): Promise<Buffer | undefined> {
    return readFile(this.#path(key)).catch(ignoreMissing);
  }

  delete(key: string): Promise<void> {
    return rm(this.#path(key), { force: true });
  }

  async *list(prefix: string, startAfter = ''): AsyncIterable<StoredObject> {
    const entries = (await readdir(this.#path(prefix), { withFileTypes: true }).catch(ignoreMissing)) ?? [];
    const keys = entries.map((entry) => `${prefix}${entry.name}${entry.isDirectory() ? '/' : ''}`).sort();
    for (const key of keys) {
      if (key.endsWith('/')) {
        if (key > startAfter || startAfter.startsWith(key)) yield* this.list(key, startAfter);
      } else if (key > startAfter && !key.endsWith(DRAFT_SUFFIX)) {
        const stats = await stat(this.#path(key)).catch(ignoreMissing);
        if (stats) yield { key, bytes: stats.size };
      }
    }
  }

  async #draft(key: string, body: Buffer): Promise<string> {
    const path = join(dirname(this.#path(key)), randomUUID() + DRAFT_SUFFIX);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, body, { flag: 'wx', flush: true });
    return path;
  }

  #path(key: string): string {
    if (key.split(/[/\\]/).includes('..')) throw new Error(`The key "${key}" would leave the data folder.`);
    return join(this.#root, key);
  }
}

function ignoreMissing(error: unknown): undefined {
  if (codeOf(error) === 'ENOENT') return undefined;
  throw error;
}
