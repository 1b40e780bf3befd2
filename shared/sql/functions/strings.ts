import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import type { Value } from '../../core/values/types.ts';
import { constant, constantValue, type Expression, nullStrict } from '../expression.ts';
import { arrayOf, BINARY, INT, STRING } from '../types/coercion.ts';
import { concatenateArrays, reverseArray } from './arrays.ts';
import { isBinary, orBytes, textOrBytes } from './bytes.ts';
import { lengthOf, positionOf, sliceOf, substringBounds } from './characters.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { editDistance } from './edit-distance.ts';
import { joined, requireStringRoom } from './room.ts';
import { coerce, MANY, requireCount, strict, strictIn } from './signature.ts';
import { soundex } from './soundex.ts';
import { indexOfText, matches, splitText } from './text-search.ts';

const byteLength = (bits: number): Bind<Expression> =>
  orBytes(
    strict(['string'], 'int', (text) => Buffer.byteLength(text) * bits),
    strict(['binary'], 'int', (bytes) => bytes.length * bits),
  );

function substringOf(text: string, position: number, length?: number): string {
  return sliceOf(text, ...substringBounds(lengthOf(text), position, length));
}

const substring = orBytes(
  strict(['string', 'int', 'int?'], 'string', substringOf),
  strict(['binary', 'int', 'int?'], 'binary', (bytes, position, length) =>
    bytes.subarray(...substringBounds(bytes.length, position, length)),
  ),
);

function trimmed(text: string, characters: string, sides: 'left' | 'right' | 'both'): string {
  const [all, unwanted] = [[...text], new Set(characters)];
  const start = sides === 'right' ? 0 : all.findIndex((character) => !unwanted.has(character));
  const end = sides === 'left' ? all.length : all.findLastIndex((character) => !unwanted.has(character)) + 1;
  return start < 0 ? '' : all.slice(start, end).join('');
}

/** With two arguments, the characters to remove come first. */
function trim(sides: 'left' | 'right' | 'both'): Bind<Expression> {
  return strict(['string', 'string?'], 'string', (first, second) =>
    second === undefined ? trimmed(first, ' ', sides) : trimmed(second, first, sides),
  );
}

const concat: Bind<Expression> = (args, context) => {
  if (args.some(({ type }) => type.kind === 'array')) return concatenateArrays(args, context);
  if (args.length > 0 && args.every(isBinary)) {
    return nullStrict({ kind: 'binary' }, args, (...parts: Buffer[]) => {
      requireStringRoom(parts.reduce((total, part) => total + part.length, 0));
      return Buffer.concat(parts);
    });
  }
  return nullStrict(
    STRING,
    args.map((argument) => coerce(argument, 'string', context)),
    (...parts: string[]) => joined(parts),
  );
};

const concatWith: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, MANY);
  const [separator, ...parts] = args.map((argument, index) =>
    index > 0 && argument.type.kind === 'array'
      ? context.cast(argument, arrayOf(STRING))
      : coerce(argument, 'string', context),
  );
  return {
    type: STRING,
    evaluate(row) {
      const glue = separator?.evaluate(row) ?? null;
      const texts = parts.flatMap(({ evaluate }) => evaluate(row) as Value[]).filter((part) => part !== null);
      return glue === null ? null : joined(texts as string[], glue as string);
    },
  };
};

function replaceAll(text: string, search: string, replacement = ''): string {
  return search === '' ? text : joined(splitText(text, search), replacement);
}

const locate: Bind<Expression> = (args, context) => {
  const search = strict(['string', 'string', 'int?'], 'int', (part, text, from = 1) => {
    if (from < 1) return 0;
    return part === '' ? 1 : positionOf(part, text, from);
  })(args, context);
  // A null start gives 0 and not null, as it did in Hive.
  return { type: INT, evaluate: (row) => (args[2]?.evaluate(row) === null ? 0 : search.evaluate(row)) };
};

function padding(side: 'left' | 'right'): Bind<Expression> {
  const pad = strict(['string', 'int', 'string?'], 'string', (text, length, filler = ' ') => {
    const missing = length - lengthOf(text);
    if (missing <= 0 || filler === '') return sliceOf(text, 0, Math.max(length, 0));
    const fill = sliceOf(repeated(filler, Math.ceil(missing / lengthOf(filler))), 0, missing);
    return side === 'left' ? fill + text : text + fill;
  });
  const zeroByte = constant(BINARY, Buffer.alloc(1));
  return (args, context) =>
    textOrBytes([0, 2], pad)(args.length === 2 && isBinary(args[0]) ? [...args, zeroByte] : args, context);
}

function repeated(text: string, count: number): string {
  requireStringRoom(text.length * count);
  return text.repeat(Math.max(count, 0));
}

/** Unlike a split, this lets two occurrences of the delimiter overlap. */
function substringIndex(text: string, delimiter: string, count: number): string {
  if (delimiter === '' || count === 0) return '';
  const index = Int32Array.from(matches(text, delimiter)).at(count > 0 ? count - 1 : count);
  if (index === undefined) return text;
  return count > 0 ? text.slice(0, index) : text.slice(index + delimiter.length);
}

function splitPart(text: string, delimiter: string, part: number): string {
  if (part === 0)
    throw new RowError('BAD_ARGUMENT', 'The parts of split_part count from 1, or from -1 at the end.');
  return (delimiter === '' ? [text] : splitText(text, delimiter)).at(part > 0 ? part - 1 : part) ?? '';
}

function translate(text: string, from: string, to: string): string {
  const targets = [...to];
  // Of a character that is listed twice, the first counts.
  const replacements = new Map(
    [...from].map((source, index) => [source, targets[index] ?? ''] as const).reverse(),
  );
  return [...text].map((character) => replacements.get(character) ?? character).join('');
}

function overlay(text: string, replacement: string, position: number, length = -1): string {
  const end = position + (length >= 0 ? length : lengthOf(replacement));
  return substringOf(text, 1, position - 1) + replacement + substringOf(text, end);
}

function initialCapitals(text: string): string {
  // Java's title case differs from upper case for the few letters that would become two.
  const capital = (letter: string): string => {
    const digraph = ['Ǆǅǆ', 'Ǉǈǉ', 'Ǌǋǌ', 'Ǳǲǳ'].find((forms) => forms.includes(letter));
    if (digraph || /\p{Script=Georgian}/u.test(letter)) return digraph?.[1] ?? letter;
    const [first = '', ...others] = letter.toUpperCase();
    return first + others.join('').toLowerCase();
  };
  return text.toLowerCase().replace(/(?<=^| )[^ ]/gu, capital);
}

const elt: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, MANY);
  const index = coerce(at(args, 0), 'int', context);
  const choices = args
    .slice(1)
    .map((choice) => (isBinary(choice) ? context.cast(choice, STRING) : coerce(choice, 'string', context)));
  return { type: STRING, evaluate: (row) => choices[Number(index.evaluate(row)) - 1]?.evaluate(row) ?? null };
};

const mask: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 5);
  const defaults = ['X', 'x', 'n', null].map((character) => constant(STRING, character));
  const [upper, lower, digit, other] = defaults.map((fallback, index) =>
    constantValue(args[index + 1] ?? fallback, 'A masking character'),
  );
  const replacementFor = (character: string): Value | undefined => {
    if (/\p{Uppercase}/u.test(character)) return upper;
    if (/\p{Lowercase}/u.test(character)) return lower;
    return /\p{Nd}/u.test(character) ? digit : other;
  };
  return strict(['string'], 'string', (text) =>
    text.replace(/./gs, (character) => String(replacementFor(character) ?? character)),
  )(args.slice(0, 1), context);
};

const levenshtein = strictIn(['string', 'string', 'int?'], 'int', ({ meter }, [, , given]) => {
  if (given?.isConstant && given.evaluate([]) === null)
    throw new InvalidExpression('The limit cannot be null. Leave it out.');
  return (left, right, limit) => {
    const distance = meter.timed(() => editDistance(left, right));
    return limit !== undefined && distance > limit ? -1 : distance;
  };
});

function passesLuhn(text: string): boolean {
  if (!/^\d+$/.test(text)) return false;
  const weighted = [...text].reverse().map((digit, index) => Number(digit) * (1 + (index % 2)));
  return weighted.reduce((total, value) => total + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

const reverseText = strict(['string'], 'string', (text) => [...text].reverse().join(''));
const textTest = (test: (text: string, part: string) => boolean): Bind<Expression> =>
  textOrBytes([0, 1], strict(['string', 'string'], 'boolean', test));

export const STRINGS: readonly FunctionDefinition[] = [
  scalar(
    'upper(text)',
    'Upper case.',
    strict(['string'], 'string', (text) => text.toUpperCase()),
    { names: ['ucase'] },
  ),
  scalar(
    'lower(text)',
    'Lower case.',
    strict(['string'], 'string', (text) => text.toLowerCase()),
    { names: ['lcase'] },
  ),
  scalar(
    'initcap(text)',
    'A capital at the start of each word.',
    strict(['string'], 'string', initialCapitals),
  ),
  scalar(
    'length(text)',
    'The number of characters, or of bytes in binary.',
    orBytes(strict(['string'], 'int', lengthOf), byteLength(1)),
    {
      names: ['len', 'char_length', 'character_length'],
    },
  ),
  scalar('octet_length(text)', 'The number of bytes in UTF-8.', byteLength(1)),
  scalar('bit_length(text)', 'The number of bits in UTF-8.', byteLength(8)),
  scalar(
    'trim([characters from ]text)',
    'Removes spaces, or other characters, from both ends.',
    trim('both'),
  ),
  scalar('ltrim([characters, ]text)', 'The same from the start.', trim('left')),
  scalar('rtrim([characters, ]text)', 'The same from the end.', trim('right')),
  scalar(
    'btrim(text[, characters])',
    'The same as trim.',
    strict(['string', 'string?'], 'string', (text, characters = ' ') => trimmed(text, characters, 'both')),
  ),
  scalar(
    'substring(text, position[, length])',
    'A part, from a position that counts from 1, or back from the end.',
    substring,
    { names: ['substr'] },
  ),
  scalar(
    'left(text, length)',
    'The first characters.',
    textOrBytes(
      [0],
      strict(['string', 'int'], 'string', (text, length) => substringOf(text, 1, length)),
    ),
  ),
  scalar(
    'right(text, length)',
    'The last characters.',
    strict(['string', 'int'], 'string', (text, length) => (length > 0 ? substringOf(text, -length) : '')),
  ),
  scalar('concat(a, ...)', 'Joins strings, binaries or arrays; null if any is.', concat, { names: ['||'] }),
  scalar(
    'concat_ws(separator, a, ...)',
    'Joins strings and arrays with a separator, skipping nulls.',
    concatWith,
  ),
  scalar(
    'replace(text, search[, replacement])',
    'Replaces every occurrence.',
    strict(['string', 'string', 'string?'], 'string', replaceAll),
  ),
  scalar(
    'translate(text, from, to)',
    'Replaces character by character.',
    strict(['string', 'string', 'string'], 'string', translate),
  ),
  scalar(
    'overlay(text placing part from position[ for length])',
    'Writes over a part.',
    textOrBytes([0, 1], strict(['string', 'string', 'int', 'int?'], 'string', overlay)),
  ),
  scalar('locate(part, text[, from])', 'The position of a part from 1, or 0.', locate, {
    names: ['position'],
  }),
  scalar(
    'instr(text, part)',
    'The position of a part from 1, or 0.',
    strict(['string', 'string'], 'int', (text, part) => positionOf(part, text)),
  ),
  scalar(
    'startswith(text, part)',
    'Whether it starts with the part.',
    textTest((text, part) => text.startsWith(part)),
  ),
  scalar(
    'endswith(text, part)',
    'Whether it ends with the part.',
    textTest((text, part) => text.endsWith(part)),
  ),
  scalar(
    'contains(text, part)',
    'Whether it holds the part.',
    textTest((text, part) => indexOfText(text, part) >= 0),
  ),
  scalar('lpad(text, length[, filler])', 'Fills on the left, or cuts, to a length.', padding('left')),
  scalar('rpad(text, length[, filler])', 'Fills on the right, or cuts, to a length.', padding('right')),
  scalar('repeat(text, count)', 'The text, that many times.', strict(['string', 'int'], 'string', repeated)),
  scalar(
    'space(count)',
    'That many spaces.',
    strict(['int'], 'string', (count) => repeated(' ', count)),
  ),
  scalar('reverse(text)', 'A string or an array, backwards.', (args, context) =>
    (args[0]?.type.kind === 'array' ? reverseArray : reverseText)(args, context),
  ),
  scalar(
    'substring_index(text, delimiter, count)',
    'What comes before that many delimiters; after, if negative.',
    strict(['string', 'string', 'int'], 'string', substringIndex),
  ),
  scalar(
    'split_part(text, delimiter, part)',
    'One part, counting from 1, or from -1 at the end.',
    strict(['string', 'string', 'int'], 'string', splitPart),
  ),
  scalar(
    'find_in_set(item, list)',
    'The position of an item in a comma-separated list, or 0.',
    strict(['string', 'string'], 'int', (item, list) => list.split(',').indexOf(item) + 1),
  ),
  scalar('elt(index, a, ...)', 'One of the strings, counting from 1.', elt),
  scalar(
    'ascii(text)',
    'The code point of the first character.',
    strict(['string'], 'int', (text) => text.codePointAt(0) ?? 0),
  ),
  scalar(
    'chr(code)',
    'The character of a code, modulo 256.',
    strict(['long'], 'string', (code) => (code < 0n ? '' : String.fromCharCode(Number(code % 256n)))),
    { names: ['char'] },
  ),
  scalar('levenshtein(a, b[, limit])', 'The edit distance; -1 if it is over the limit.', levenshtein),
  scalar('mask(text[, upper, lower, digit, other])', 'Hides letters and digits behind X, x and n.', mask, {
    parameterNames: ['str', 'upperchar', 'lowerchar', 'digitchar', 'otherchar'],
  }),
  scalar(
    'luhn_check(text)',
    "Whether the digits pass Luhn's check, as a card's number does.",
    strict(['string'], 'boolean', passesLuhn),
  ),
  scalar('soundex(text)', 'The Soundex code of a name.', strict(['string'], 'string', soundex)),
  scalar(
    'quote(text)',
    'The text in single quotes, with a backslash before each one inside.',
    strict(['string'], 'string', (text) => `'${replaceAll(text, "'", "\\'")}'`),
  ),
];
