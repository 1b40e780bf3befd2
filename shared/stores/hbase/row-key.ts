import { createHash } from 'node:crypto';
import { ConfigurationError, RowError } from '../../core/errors.ts';

const SEED = 0xf7ca7fd2;

/** Scala's `MurmurHash3.stringHash`, which takes UTF-16 units in pairs, and not bytes. */
export function stringHash(text: string): number {
  let hash = SEED;
  for (let index = 0; index + 1 < text.length; index += 2) {
    hash ^= scrambled((text.charCodeAt(index) << 16) + text.charCodeAt(index + 1));
    hash = Math.imul(rotated(hash, 13), 5) + 0xe6546b64;
  }
  if (text.length % 2 === 1) hash ^= scrambled(text.charCodeAt(text.length - 1));
  hash ^= text.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

function scrambled(block: number): number {
  return Math.imul(rotated(Math.imul(block, 0xcc9e2d51), 15), 0x1b873593);
}

function rotated(bits: number, by: number): number {
  return (bits << by) | (bits >>> (32 - by));
}

/** One of the original's expressions, such as `mod(hash(id),16)+'_'+value(id)`. */
export interface RowKey {
  /** The columns that it reads, in lower case, each once. */
  readonly columns: readonly string[];
  /** Takes the text of those columns, in their order. @throws RowError */
  spell(texts: readonly string[]): string;
}

type Term = RowKey['spell'];

interface KeyFunction {
  /** What its second argument looks like, if it has one. */
  readonly parameter?: RegExp;
  apply(text: string, parameter: string): string;
}

/** A key is read through a URL, where a byte can take five characters. */
const MAX_KEY_BYTES = 1000;
const WORD = /^\S+$/;

const FUNCTIONS = new Map<string, KeyFunction>(
  Object.entries<KeyFunction>({
    value: { apply: (text) => text },
    md5: { apply: (text) => createHash('md5').update(text).digest('hex') },
    hash: { apply: (text) => String(stringHash(text)) },
    reverse: { apply: (text) => text.split('').reverse().join('') },
    abs: { apply: (text) => String(absolute(long(text))) },
    mod: { parameter: /^\s*-?0*[1-9]\d*\s*$/, apply: (text, by) => String(long(text) % BigInt(by)) },
    sub: { parameter: /^\s*-?\d+\s*$/, apply: (text, count) => endOf(text, Number(count)) },
    prefix: { parameter: WORD, apply: (text, added) => added + text },
    suffix: { parameter: WORD, apply: (text, added) => text + added },
  }),
);

const CALL = /^(\w+)\s*\((.*?)(?:,([^(),]*))?\)$/s;
const COLUMN = /^[\p{L}\p{N}_$@#.-]+$/u;
const CONSTANT = /^(?:'((?!\s)[^'()]*(?<!\s))'|([^\p{L}\s'(),]+))$/u;
const FORM = "Write a row key like mod(hash(id),16)+'_'+value(id).";

/** @throws ConfigurationError */
export function readRowKey(expression: string): RowKey {
  const columns: string[] = [];
  const terms = expression.split('+').map((term) => readTerm(term.trim(), columns));
  if (columns.length === 0) throw new ConfigurationError(`The row key reads no column. ${FORM}`);
  return { columns, spell: (texts) => terms.map((term) => term(texts)).join('') };
}

/** @throws RowError if the gateway could not find the row again. */
export function checkedKey(key: string): string {
  if (key !== '' && Buffer.byteLength(key) <= MAX_KEY_BYTES) return key;
  throw new RowError(
    'BAD_KEY',
    `The row key is empty or has over ${MAX_KEY_BYTES} bytes. Put its columns through md5.`,
  );
}

function readTerm(term: string, columns: string[]): Term {
  if (CALL.test(term)) return readOperand(term, columns);
  const [, quoted, bare] = CONSTANT.exec(term) ?? [];
  const constant = quoted ?? bare;
  if (constant !== undefined) return () => constant;
  // The original takes a bare name as constant text, and so gives every row the same key.
  throw new ConfigurationError(
    `"${term}" is neither a function of a column nor quoted text without outer spaces. ${FORM}`,
  );
}

function readOperand(operand: string, columns: string[]): Term {
  if (COLUMN.test(operand)) {
    const column = operand.toLowerCase();
    const index = columns.includes(column) ? columns.indexOf(column) : columns.push(column) - 1;
    return (texts) => texts[index] ?? '';
  }
  const [, name = '', inner = '', parameter] = CALL.exec(operand) ?? [];
  const known = FUNCTIONS.get(name.toLowerCase());
  if (!known)
    throw new ConfigurationError(
      `"${operand}" is not a column, or a call of one of: ${[...FUNCTIONS.keys()].join(', ')}.`,
    );
  if (!(known.parameter?.test(parameter ?? '') ?? parameter === undefined))
    throw new ConfigurationError(`"${operand}" has the wrong arguments. ${FORM}`);
  const argument = readOperand(inner.trim(), columns);
  return (texts) => whole(known.apply(argument(texts), parameter ?? ''));
}

/** `sub` and `reverse` count UTF-16 units, as the original does, and so can split a character. */
function whole(text: string): string {
  if (text.isWellFormed()) return text;
  throw new RowError(
    'BAD_KEY',
    'The row key would hold half a character. Use md5 in place of sub or reverse.',
  );
}

function long(text: string): bigint {
  if (/^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  throw new RowError('BAD_KEY', "The row key's mod or abs needs a long. Put its column through hash first.");
}

/** As in Java, the least long stays negative. */
function absolute(value: bigint): bigint {
  return BigInt.asIntN(64, value < 0n ? -value : value);
}

function endOf(text: string, count: number): string {
  return count < 0 ? text.slice(count) : text.slice(0, count);
}
