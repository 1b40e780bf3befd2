import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { isNumeric } from '../../core/values/types.ts';
import type { Expression } from '../expression.ts';
import { utf8Text } from '../types/to-text.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { requireStringRoom } from './room.ts';
import { compiled, strict, strictIn } from './signature.ts';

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
  return strict(['binary'], 'string', (value) => {
    requireStringRoom(value.length * 2);
    return value.toString('hex').toUpperCase();
  })(bytes, context);
};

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

function charsetNamed(name: string): Charset {
  const charsets: Record<string, Charset> = {
    'UTF-8': { encode: (text) => Buffer.from(text), decode: utf8Text },
    'ISO-8859-1': singleByte(256),
    'US-ASCII': singleByte(128),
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

const decode = strictIn(['binary', 'string'], 'string', (_, args) => {
  const charset = compiled(at(args, 1), 'charset', charsetNamed);
  return (bytes, name) => charset(name).decode(bytes);
});

function urlEncode(text: string): string {
  requireStringRoom(text.length * 3);
  return new URLSearchParams({ '': text }).toString().slice(1);
}

function urlDecode(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    return fail('The text given to url_decode has a bad % escape.');
  }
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
  scalar('encode(text, charset)', 'Bytes in UTF-8, ISO-8859-1 or US-ASCII.', encode),
  scalar('decode(binary, charset)', 'Text from such bytes.', decode),
  scalar('url_encode(text)', 'Text as a form field.', strict(['string'], 'string', urlEncode)),
  scalar('url_decode(text)', 'The text of a form field.', strict(['string'], 'string', urlDecode)),
];
