import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { type Document, isMap, isNode, LineCounter, parseDocument } from 'yaml';
import type * as z from 'zod';
import { type Manifest, manifestSchema } from '../../shared/config/manifest.ts';
import { type Remark, reviewManifest } from '../../shared/config/review.ts';
import { messageOf } from '../../shared/errors.ts';
import type { Extensions } from '../../shared/extensions/host.ts';
import { isObject } from '../../shared/formats/json.ts';
import { UsageError, unreadableFile } from '../errors.ts';
import { localExtensions } from '../local/extensions.ts';
import { asUtf8 } from './encoding.ts';

/** Stands for `url: embedded` until the embedded Postgres has a port. */
export const EMBEDDED_URL = 'postgres://postgres@127.0.0.1:0';

export interface LocalManifest {
  readonly manifest: Manifest;
  /** Passwords that were written in URLs, under the secret names that replaced them. */
  readonly passwords: ReadonlyMap<string, string>;
  readonly extensions: Extensions;
  /** Each with its file and line. */
  readonly warnings: readonly string[];
}

/** @throws UsageError that lists every problem with its file and line. */
export async function readManifest(path: string): Promise<LocalManifest> {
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
  const passwords = localizeInstances(raw);
  const parsed = manifestSchema.safeParse(raw, { error: describeMissing });
  const describe = ({ path: keys, message }: Remark): string =>
    `${place(offsetOf(document, keys))}: ${keys.length > 0 ? `${pathText(keys)}: ` : ''}${message}`;
  if (!parsed.success) throw new UsageError(parsed.error.issues.map(problemOf).map(describe).join('\n'));

  const extensions = localExtensions(parsed.data.extensions, path);
  const { problems, warnings } = await reviewManifest(parsed.data, extensions);
  if (problems.length > 0) throw new UsageError(problems.map(describe).join('\n'));
  return { manifest: parsed.data, passwords, extensions, warnings: warnings.map(describe) };
}

async function readText(path: string): Promise<string> {
  try {
    const bytes = await buffer(asUtf8([await readFile(path)]));
    if (!isUtf8(bytes)) throw new Error('it is not UTF-8 text. Save it as UTF-8');
    return bytes.toString();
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

/** Rewrites what only a local manifest may say. A password leaves its URL, so that it is never stored. */
function localizeInstances({ instances }: Record<string, unknown>): Map<string, string> {
  const passwords = new Map<string, string>();
  for (const [index, instance] of (Array.isArray(instances) ? instances : []).entries()) {
    if (!isObject(instance) || typeof instance.url !== 'string') continue;
    if (instance.url === 'embedded') instance.url = EMBEDDED_URL;
    const url = URL.canParse(String(instance.url)) ? new URL(String(instance.url)) : undefined;
    if (!url?.password || instance.password !== undefined) continue;
    const secret = `url-password-${index}`;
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

function describeMissing(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.code === 'invalid_type' && issue.input === undefined ? 'This setting is required.' : undefined;
}

function problemOf(issue: z.core.$ZodIssue): Remark {
  const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  return { path, message: issue.message };
}

/** Where a setting is written, or for a missing one, where its nearest parent is. */
function offsetOf(document: Document, keys: readonly PropertyKey[]): number {
  if (keys.length === 0) return 0;
  const parent = document.getIn(keys.slice(0, -1), true);
  const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === keys.at(-1)) : undefined;
  const node = pair?.key ?? document.getIn(keys, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, keys.slice(0, -1));
}

function pathText(keys: readonly PropertyKey[]): string {
  return keys
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`))
    .join('')
    .slice(1);
}
