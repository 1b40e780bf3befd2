import { readFile } from 'node:fs/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { unreadableFile } from '../errors.ts';

/** A file that a person wrote. @throws UsageError */
export async function readText(path: string): Promise<string> {
  try {
    const bytes = await readFile(path);
    const text = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    return text.replace(/\r(?!\n)/g, '\n');
  } catch (error) {
    throw unreadableFile(path, error);
  }
}
