import { parseKafkaKey } from '../../core/address.ts';
import { groupBy } from '../../core/collections.ts';
import { formatNamespace, type Namespace, parseNamespace, WILDCARD } from '../../core/namespace.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { isObject } from '../../core/values/json.ts';
import { isPlainlyAddressed } from '../../formats/ums/message.ts';
import type { OutgoingRecord } from './publish.ts';

/** Bytes are handled as Latin-1 here, in which each is one character, so that even broken text comes through whole. */

/** The record with another namespace wherever it names its own, and otherwise the same bytes. */
export function readdressed(
  { key, value, headers, partition, timestamp }: KafkaRecord,
  target: Namespace,
): OutgoingRecord {
  const byName = [...groupBy(headers, ({ name }) => name)];
  return {
    key: key && readdressedKey(key, target),
    value: value && readdressedBody(value, target),
    headers: Object.fromEntries(byName.map(([name, alike]) => [name, alike.map((header) => header.value)])),
    timestamp: timestamp > 0 ? String(timestamp) : undefined,
    // Whatever shared a partition stays in order, whether or not it shared a key.
    lane: partition,
  };
}

function readdressedKey(key: Buffer, target: Namespace): Buffer {
  if (!parseKafkaKey(key.toString())) return key;
  const [protocol, ...rest] = key.toString('latin1').split('.');
  const count = rest.length >= 7 ? 7 : 4;
  const parts = replaced(rest.slice(0, count), target, (part) => Buffer.from(part).toString('latin1'));
  return Buffer.from([protocol, ...parts, ...rest.slice(count)].join('.'), 'latin1');
}

function readdressedBody(value: Buffer, target: Namespace): Buffer {
  const path = namespacePath(value);
  const span = path && findString(value.toString('latin1'), path);
  if (!span) return value;
  const own = (JSON.parse(value.toString('utf8', span.start, span.end)) as string).trim();
  if (!parseNamespace(own)) return value;
  const text = JSON.stringify(replaced(own.split('.'), target).join('.'));
  return Buffer.concat([value.subarray(0, span.start), Buffer.from(text), value.subarray(span.end)]);
}

/** A "*" in the target keeps the message's own part, and four parts stay four if the target allows. */
function replaced(
  own: readonly string[],
  target: Namespace,
  spell = (part: string): string => part,
): string[] {
  const wanted = formatNamespace(target).split('.');
  const isShort = own.length === 4 && wanted.slice(4).every((part) => part === WILDCARD);
  return wanted
    .slice(0, isShort ? 4 : 7)
    .map((part, index) => (part === WILDCARD ? (own[index] ?? WILDCARD) : spell(part)));
}

/** Undefined if the body is no JSON object, or if its "namespace" is only a user's own field. */
function namespacePath(value: Buffer): string[] | undefined {
  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder().decode(value));
  } catch {
    return undefined;
  }
  if (!isObject(body)) return undefined;
  if (isObject(body.schema) && typeof body.schema.namespace === 'string') return ['schema', 'namespace'];
  return isPlainlyAddressed(body) ? ['namespace'] : undefined;
}

/** Where in valid JSON the string at a path is, quotes included. Of repeated names the last counts, as for a parser. */
function findString(json: string, path: readonly string[]): { start: number; end: number } | undefined {
  const marks = /["{}[\]]/g;
  const colon = /[ \t\r\n]*:/y;
  const names: (string | undefined)[] = [];
  let found: { start: number; end: number } | undefined;
  for (let mark = marks.exec(json); mark; mark = marks.exec(json)) {
    if (mark[0] === '{' || mark[0] === '[') names.push(undefined);
    else if (mark[0] !== '"') names.pop();
    else {
      const [start, end] = [mark.index, endOfString(json, mark.index)];
      marks.lastIndex = end;
      colon.lastIndex = end;
      if (names.length > path.length) continue;
      if (colon.test(json)) names[names.length - 1] = JSON.parse(json.slice(start, end));
      else if (path.every((name, depth) => names[depth] === name)) found = { start, end };
    }
  }
  return found;
}

function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (index < json.length && json[index] !== '"') index += json[index] === '\\' ? 2 : 1;
  return index + 1;
}
