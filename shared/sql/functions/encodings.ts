import { isUtf8 } from 'node:buffer';
import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { isNumeric, type Value } from '../../core/values/types.ts';
import { constant, constantValue, type Expression } from '../expression.ts';
import { STRING } from '../types/coercion.ts';
import { utf8Text } from '../types/to-text.ts';
import { attempted } from './attempt.ts';
import { decodeValue } from './conditional.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { requireStringRoom } from './room.ts';
import { coerce, compiled, requireCount, strict, strictIn } from './signature.ts';

const MAX_UNSIGNED = 2n ** 64n - 1n;

function fail(problem: string): never {
  throw new RowError('BAD_ARGUMENT', problem);
}

/** Spark breaks Base64 into lines of 76 characters, as MIME does. */
function toBase64(bytes: Buffer): string {
  requireStringRoom(bytes.length * 1.4);
  return bytes.toString('base64').replace(/.{76}(?!$)/g, '$&\r\n');
}

function fromBase64(text: string): Buffer {
  const kept = text.replace(/[^A-Za-z0-9+/=]/g, '');
  const padStart = kept.includes('=') ? kept.indexOf('=') : kept.length;
  const [digits, padding] = [kept.slice(0, padStart), kept.slice(padStart)];
  const isWhole =
    digits.length % 4 !== 1 && (padding === '' || padding === '='.repeat((4 - (digits.length % 4)) % 4));
  return isWhole ? Buffer.from(digits, 'base64') : fail('The text given to unbase64 is not Base64.');
}

const hex: Bind<Expression> = (args, context) => {
  if (args[0] && isNumeric(args[0].type)) {
    return strict(['long'], 'string', (value) => BigInt.asUintN(64, value).toString(16).toUpperCase())(
      args,
      context,
    );
  }
  const bytes = args.map((argument) =>
    argument.type.kind === 'binary' ? argument : context.cast(argument, { kind: 'string' }),
  );
  return strict(['binary'], 'string', toHex)(bytes, context);
};

function toHex(bytes: Buffer): string {
  requireStringRoom(bytes.length * 2);
  return bytes.toString('hex').toUpperCase();
}

function fromHex(text: string): Buffer | null {
  return /^[\da-f]*$/i.test(text) ? Buffer.from(text.length % 2 ? `0${text}` : text, 'hex') : null;
}

/** Reads as many digits as are valid, as an unsigned 64-bit number. A negative base means a signed result. */
function convertBase(text: string, from: number, to: number): string | null {
  const trimmed = text.replace(/^ +| +$/g, '');
  if (trimmed === '' || [from, Math.abs(to)].some((base) => base < 2 || base > 36)) return null;
  let value = 0n;
  for (const character of trimmed.replace(/^-/, '')) {
    const digit = Number.parseInt(character, from);
    if (Number.isNaN(digit)) break;
    value = value * BigInt(from) + BigInt(digit);
    if (value > MAX_UNSIGNED)
      throw new RowError('OVERFLOW', 'The number given to conv does not fit 64 bits.');
  }
  const [isNegative, signed] = [trimmed.startsWith('-'), BigInt.asIntN(64, value)];
  if (to < 0)
    return `${isNegative || signed < 0n ? '-' : ''}${(signed < 0n ? -signed : signed).toString(-to).toUpperCase()}`;
  const negated = signed < 0n ? MAX_UNSIGNED : BigInt.asUintN(64, -value);
  return (isNegative ? negated : value).toString(to).toUpperCase();
}

interface Charset {
  encode(text: string): Buffer;
  decode(bytes: Buffer): string;
}

function singleByte(limit: number): Charset {
  const checked = (text: string): string =>
    [...text].every((character) => character.charCodeAt(0) < limit)
      ? text
      : fail('A character is not in the charset.');
  return {
    encode: (text) => Buffer.from(checked(text), 'latin1'),
    decode: (bytes) => checked(bytes.toString('latin1')),
  };
}

function utf16(name: 'utf-16be' | 'utf-16le'): Charset {
  const ordered = (bytes: Buffer): Buffer => (name === 'utf-16be' ? Buffer.from(bytes).swap16() : bytes);
  return {
    encode: (text) => ordered(Buffer.from(text, 'utf16le')),
    decode(bytes) {
      const text = bytes.length % 2 === 0 ? ordered(bytes).toString('utf16le') : undefined;
      return text !== undefined && !/\p{Surrogate}/u.test(text) ? text : fail('The bytes are not UTF-16.');
    },
  };
}

/** It is written with a mark of its byte order, and read as big-endian without one. */
const UTF_16: Charset = {
  encode: (text) => utf16('utf-16be').encode(text && `\ufeff${text}`),
  decode: (bytes) =>
    utf16(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-16be')
      .decode(bytes)
      .replace(/^\ufeff/, ''),
};

function charsetNamed(name: string): Charset {
  const charsets: Record<string, Charset> = {
    'UTF-8': { encode: (text) => Buffer.from(text), decode: utf8Text },
    'ISO-8859-1': singleByte(256),
    'US-ASCII': singleByte(128),
    'UTF-16': UTF_16,
    'UTF-16BE': utf16('utf-16be'),
    'UTF-16LE': utf16('utf-16le'),
  };
  const key = name.toUpperCase();
  if (!Object.hasOwn(charsets, key))
    throw new InvalidExpression(`Use one of the charsets ${Object.keys(charsets).join(', ')}.`);
  return charsets[key] as Charset;
}

const encode = strictIn(['string', 'string'], 'binary', (_, args) => {
  const charset = compiled(at(args, 1), 'charset', charsetNamed);
  return (text, name) => charset(name).encode(text);
});

const decodeBytes = strictIn(['binary', 'string'], 'string', (_, args) => {
  const charset = compiled(at(args, 1), 'charset', charsetNamed);
  return (bytes, name) => charset(name).decode(bytes);
});

const decode: Bind<Expression> = (args, context) =>
  (args.length > 2 ? decodeValue : decodeBytes)(args, context);

interface BinaryFormat {
  read(text: string): Buffer;
  write(bytes: Buffer): string;
}

/** Unlike unbase64, this allows nothing but white space among the digits. */
function fromStrictBase64(text: string): Buffer {
  return /[^A-Za-z0-9+/=\s]|=[^=]/.test(text) ? fail('The text is not Base64.') : fromBase64(text);
}

const UTF_8: BinaryFormat = { read: (text) => Buffer.from(text), write: utf8Text };

const BINARY_FORMATS = new Map<string, BinaryFormat>([
  ['hex', { read: (text) => fromHex(text) ?? fail('The text is not hexadecimal.'), write: toHex }],
  ['base64', { read: fromStrictBase64, write: toBase64 }],
  ['utf-8', UTF_8],
  ['utf8', UTF_8],
]);

/** Undefined for a null name. */
export function binaryFormat(name: Expression, context: CallContext): BinaryFormat | undefined {
  const text = constantValue(coerce(name, 'string', context), 'The format') as string | null;
  const format = BINARY_FORMATS.get(text?.toLowerCase() ?? '');
  if (format || text === null || context.name === 'try_to_binary') return format;
  throw new InvalidExpression('The format of binary data is hex, base64 or utf-8.');
}

const toBinary: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const format = binaryFormat(args[1] ?? constant(STRING, 'hex'), context);
  return strict(['string'], 'binary', (text) => format?.read(text) ?? null)(args.slice(0, 1), context);
};

/** A string here is always valid UTF-8, so these functions have work to do only on binary data. */
function onUtf8(result: 'boolean' | 'string', compute: (bytes: Buffer) => Value): Bind<Expression> {
  return (args, context) =>
    strict(
      ['binary'],
      result,
      compute,
    )(
      args.map((argument) =>
        argument.type.kind === 'binary' ? argument : coerce(argument, 'string', context),
      ),
      context,
    );
}

export const ENCODINGS: readonly FunctionDefinition[] = [
  scalar('base64(binary)', 'Base64, in lines of 76 characters.', strict(['binary'], 'string', toBase64)),
  scalar('unbase64(text)', 'The bytes of Base64.', strict(['string'], 'binary', fromBase64)),
  scalar('hex(x)', 'A number, string or binary in hexadecimal.', hex),
  scalar('unhex(text)', 'The bytes of hexadecimal text, or null.', strict(['string'], 'binary', fromHex)),
  scalar(
    'bin(x)',
    'A bigint in binary digits.',
    strict(['long'], 'string', (value) => BigInt.asUintN(64, value).toString(2)),
  ),
  scalar(
    'conv(text, from, to)',
    'A number in another base.',
    strict(['string', 'int', 'int'], 'string', convertBase),
  ),
  scalar(
    'encode(text, charset)',
    'Bytes in UTF-8, UTF-16, UTF-16BE, UTF-16LE, ISO-8859-1 or US-ASCII.',
    encode,
  ),
  scalar(
    'decode(binary, charset)',
    'Text from such bytes. With more arguments, `decode(x, search, result, ...[, default])` is the result for the first search that equals x.',
    decode,
  ),
  scalar(
    'to_binary(text[, format])',
    'The bytes of text in hex, which is the default, base64 or utf-8.',
    toBinary,
  ),
  scalar('try_to_binary(text[, format])', 'The same, or null for bad text.', attempted(toBinary)),
  scalar('is_valid_utf8(binary)', 'Whether the bytes are UTF-8.', onUtf8('boolean', isUtf8)),
  scalar(
    'make_valid_utf8(binary)',
    'The text, with U+FFFD for bytes that are not UTF-8.',
    onUtf8('string', (bytes) => bytes.toString()),
  ),
  scalar(
    'validate_utf8(binary)',
    'The text. Bytes that are not UTF-8 fail the row.',
    onUtf8('string', utf8Text),
  ),
  scalar(
    'try_validate_utf8(binary)',
    'The same, or null.',
    attempted(onUtf8('string', utf8Text), ['NOT_UTF8']),
  ),
];
