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

  put(key: string, body: Buffer): Promise<void> {
    return this.#withDraft(key, body, rename);
  }

  async create(key: string, body: Buffer): Promise<boolean> {
    try {
      await this.#withDraft(key, body, (draft, path) => link(draft, path).then(() => rm(draft)));
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      throw error;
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

  async #withDraft(
    key: string,
    body: Buffer,
    publish: (draft: string, path: string) => Promise<void>,
  ): Promise<void> {
    const path = this.#path(key);
    const draft = join(dirname(path), randomUUID() + DRAFT_SUFFIX);
    await mkdir(dirname(path), { recursive: true });
    try {
      await writeFile(draft, body, { flag: 'wx', flush: true });
      await publish(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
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
