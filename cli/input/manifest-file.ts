import { readFile } from 'node:fs/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { type Document, isMap, isNode, LineCounter, parseDocument } from 'yaml';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { messageOf } from '../../shared/core/errors.ts';
import { isObject } from '../../shared/core/values/json.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { parseSettings, type Remark, remarkText } from '../../shared/spec/remarks.ts';
import { contentId } from '../../shared/storage/stored-format.ts';
import type { Extensions } from '../../shared/stores/extensions/host.ts';
import { UsageError, unreadableFile } from '../errors.ts';
import { localExtensions } from './extensions.ts';

export interface ManifestFile {
  readonly manifest: Manifest;
  /** Passwords that were written in URLs, under the secret names that replaced them. */
  readonly passwords: ReadonlyMap<string, string>;
  /** Puts the file and line before a remark. */
  describe(remark: Remark): string;
}

export interface LocalManifest extends ManifestFile {
  readonly extensions: Extensions;
  /** Each with its file and line. */
  readonly warnings: readonly string[];
}

/** A manifest that is to run on this machine. @throws UsageError that lists every problem with its line. */
export async function readManifest(path: string): Promise<LocalManifest> {
  const file = await parseManifest(path);
  const extensions = localExtensions(file.manifest.extensions, path);
  const { problems, warnings } = await reviewManifest(file.manifest, extensions);
  if (problems.length > 0) throw new UsageError(problems.map(file.describe).join('\n'));
  return { ...file, extensions, warnings: warnings.map(file.describe) };
}

/** Checks only its form, since one that goes to the API may use instances and UDFs that it does not declare. */
export async function parseManifest(path: string): Promise<ManifestFile> {
  const lines = new LineCounter();
  const document = parseDocument(await readText(path), {
    lineCounter: lines,
    merge: true,
    prettyErrors: false,
  });
  const place = (offset: number): string => `${path}:${lines.linePos(offset).line}`;
  const [syntaxError] = document.errors;
  if (syntaxError) throw new UsageError(`${place(syntaxError.pos[0])}: ${syntaxError.message}.`);

  const raw = plainValue(document, path);
  const passwords = takePasswords(raw);
  const parsed = parseSettings(manifestSchema, raw);
  const describe = (remark: Remark): string =>
    `${place(offsetOf(document, remark.path))}: ${remarkText(remark)}`;
  if ('problems' in parsed) throw new UsageError(parsed.problems.map(describe).join('\n'));
  return { manifest: parsed.value, passwords, describe };
}

/** The file's text with one setting changed. YAML keeps its comments. */
export async function editedManifest(
  path: string,
  keys: readonly PropertyKey[],
  value: unknown,
): Promise<string> {
  const document = parseDocument(await readText(path), { merge: true });
  document.setIn(keys, document.createNode(value, { flow: true }));
  return /\.json$/i.test(path)
    ? `${JSON.stringify(document, null, 2)}\n`
    : document.toString({ lineWidth: 0 });
}

async function readText(path: string): Promise<string> {
  try {
    const bytes = await readFile(path);
    const text = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    return text.replace(/\r(?!\n)/g, '\n');
  } catch (error) {
    throw unreadableFile(path, error);
  }
}

function plainValue(document: Document, path: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw new UsageError(`${path}: ${messageOf(error)}`);
  }
  if (!isObject(value)) throw new UsageError(`${path}:1: A manifest has "project", "instances" and "flows".`);
  return value;
}

/** A password leaves its URL, so that it is never stored with the instance. */
function takePasswords({ project, instances }: Record<string, unknown>): Map<string, string> {
  const passwords = new Map<string, string>();
  for (const instance of Array.isArray(instances) ? instances : []) {
    if (!isObject(instance) || typeof instance.url !== 'string') continue;
    const url = URL.canParse(instance.url) ? new URL(instance.url) : undefined;
    if (!url?.password || instance.password !== undefined) continue;
    // Of this project alone, so that another's manifest cannot overwrite it unseen.
    const secret = `url-password-${contentId(`${project} ${instance.system}.${instance.name}`.toLowerCase()).slice(0, 12)}`;
    passwords.set(secret, unescapePassword(url.password));
    url.password = '';
    Object.assign(instance, { url: url.href, password: { secret } });
  }
  return passwords;
}

function unescapePassword(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Where a setting is written, or for a missing one, where its nearest parent is. */
function offsetOf(document: Document, keys: readonly PropertyKey[]): number {
  if (keys.length === 0) return 0;
  const parent = document.getIn(keys.slice(0, -1), true);
  const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === keys.at(-1)) : undefined;
  const node = pair?.key ?? document.getIn(keys, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, keys.slice(0, -1));
}
