import { at } from '../../core/collections.ts';
import { InvalidExpression, RowError } from '../../core/errors.ts';
import { Regex } from '../../core/regex/regex.ts';
import { constantValue, type Expression } from '../expression.ts';
import { compileLike } from '../patterns/like.ts';
import { arrayOf, BOOLEAN, STRING } from '../types/coercion.ts';
import { lengthOf, sliceOf } from './characters.ts';
import { quantified } from './comparison.ts';
import { type Bind, type CallContext, type FunctionDefinition, scalar } from './definition.ts';
import { mapOf } from './maps.ts';
import { requireArrayRoom, requireStringRoom } from './room.ts';
import { compiled, MANY, requireCount, strictIn } from './signature.ts';

const STRING_ARRAY = arrayOf(STRING);

function regexes(argument: Expression | undefined, { meter }: CallContext): (pattern: string) => Regex {
  return compiled(argument, 'regular expression', (pattern) => new Regex(pattern, meter));
}

function like(normalize: (text: string) => string): Bind<Expression> {
  return strictIn(['string', 'string', 'string?'], 'boolean', (_, args) => {
    const escapeCharacter = args[2] ? String(constantValue(args[2], 'The escape character')) : '\\';
    if (lengthOf(escapeCharacter) !== 1) throw new InvalidExpression('The escape is one character.');
    const matcherFor = compiled(args[1], '"like" pattern', (pattern) =>
      compileLike(normalize(pattern), escapeCharacter),
    );
    return (text, pattern) => matcherFor(pattern)(normalize(text));
  });
}

const likeExactly = like((text) => text);
const likeIgnoringCase = like((text) => text.toLowerCase());

function likeMany(deciding: boolean): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2, MANY);
    const test = context.name.startsWith('i') ? likeIgnoringCase : likeExactly;
    const tests = args.slice(1).map((pattern) => test([at(args, 0), pattern], context));
    return {
      type: BOOLEAN,
      evaluate: (row) =>
        quantified(
          tests.map(({ evaluate }) => evaluate(row)),
          deciding,
        ),
    };
  };
}

function searching(
  result: 'boolean' | 'int' | 'string',
  compute: (regex: Regex, text: string) => boolean | number | string | null,
): Bind<Expression> {
  return strictIn(['string', 'string'], result, (context, args) => {
    const regexFor = regexes(args[1], context);
    return (text, pattern) => compute(regexFor(pattern), text);
  });
}

/** Runs a check that refuses a constant argument at once, and otherwise fails the row that needs it. */
function checkedPerRow(
  args: readonly Expression[],
  check: (...values: never[]) => void,
): (...values: unknown[]) => void {
  const apply = check as (...values: unknown[]) => void;
  const values = args.every(({ isConstant }) => isConstant)
    ? args.map(({ evaluate }) => evaluate([]))
    : [null];
  if (!values.includes(null)) apply(...values);
  return (...own) => {
    try {
      apply(...own);
    } catch (error) {
      throw error instanceof InvalidExpression
        ? new RowError('BAD_ARGUMENT', 'The row names a group that cannot be read.')
        : error;
    }
  };
}

function extract(all: boolean): Bind<Expression> {
  return strictIn(['string', 'string', 'int?'], all ? STRING_ARRAY : STRING, (context, args) => {
    const regexFor = regexes(args[1], context);
    const check = checkedPerRow(args.slice(1), (pattern: string, group: number = 1) =>
      regexFor(pattern).requireGroup(group),
    );
    return (text, pattern, group = 1) => {
      const regex = regexFor(pattern);
      const matches = all ? regex.all(text) : [regex.first(text)].filter((match) => match !== null);
      if (matches.length > 0) check(pattern, group);
      requireArrayRoom(matches.length);
      const texts = matches.map((match) => match[group] ?? '');
      return all ? texts : (texts[0] ?? '');
    };
  });
}

/** Java's replacement text: `$1` and `${name}` are groups, and a backslash makes the next character plain. */
function replacer(regex: Regex, replacement: string): (match: RegExpExecArray) => string {
  const parts = [...replacement.matchAll(/\\(.?)|\$(?:(\d+)|\{(\w+)\})?|[^\\$]+/gs)].map(
    ([piece, escaped, digits, name]) => {
      if (escaped === '' || piece === '$')
        throw new InvalidExpression('In a replacement, write a plain $ or backslash after a backslash.');
      if (name) return (match: RegExpExecArray) => match.groups?.[name] ?? '';
      if (!digits) return () => escaped ?? piece;
      let length = 1;
      while (length < digits.length && Number(digits.slice(0, length + 1)) <= regex.groupCount) length++;
      const group = Number(digits.slice(0, length));
      regex.requireGroup(group);
      return (match: RegExpExecArray) => (match[group] ?? '') + digits.slice(length);
    },
  );
  return (match) => parts.map((part) => part(match)).join('');
}

const replace = strictIn(['string', 'string', 'string', 'int?'], 'string', (context, args) => {
  const regexFor = regexes(args[1], context);
  const check = checkedPerRow(args.slice(1, 3), (pattern: string, replacement: string) =>
    replacer(regexFor(pattern), replacement),
  );
  const position = args[3] ? Number(constantValue(args[3], 'The position') ?? 1) : 1;
  if (position < 1) throw new InvalidExpression('The position counts from 1.');
  return (whole, pattern, replacement) => {
    if (position > 1 && position > lengthOf(whole)) return whole;
    const text = sliceOf(whole, position - 1);
    const matches = regexFor(pattern).all(text);
    if (matches.length === 0) return whole;
    check(pattern, replacement);
    const replacementOf = replacer(regexFor(pattern), replacement);
    let [result, end] = [sliceOf(whole, 0, position - 1), 0];
    for (const match of matches) {
      result += text.slice(end, match.index) + replacementOf(match);
      end = match.index + match[0].length;
      requireStringRoom(result.length);
    }
    return result + text.slice(end);
  };
});

/** As Java splits: at most `limit` parts if that is positive, and no empty first part from an empty match. */
function splitText(regex: Regex, text: string, limit = -1): string[] {
  const matches = regex.all(text).filter((match) => match.index > 0 || match[0] !== '');
  requireArrayRoom(matches.length);
  let end = 0;
  const parts = matches.slice(0, limit > 0 ? limit - 1 : undefined).map((match) => {
    const part = text.slice(end, match.index);
    end = match.index + match[0].length;
    return part;
  });
  return [...parts, text.slice(end)];
}

const split = strictIn(['string', 'string', 'int?'], STRING_ARRAY, (context, args) => {
  const regexFor = regexes(args[1], context);
  return (text, pattern, limit) => {
    const parts = splitText(regexFor(pattern), text, limit);
    return pattern === '' && text !== '' && parts.at(-1) === '' ? parts.slice(0, -1) : parts;
  };
});

const textToMap = strictIn(
  ['string', 'string?', 'string?'],
  { kind: 'map', key: STRING, value: STRING },
  (context, args) => {
    const [betweenPairs, withinPair] = [regexes(args[1], context), regexes(args[2], context)];
    return (text, pairDelimiter = ',', keyDelimiter = ':') =>
      mapOf(
        splitText(betweenPairs(pairDelimiter), text).map((pair) => {
          const [key = '', value = null] = splitText(withinPair(keyDelimiter), pair, 2);
          return [key, value];
        }),
      );
  },
);

const WITH_REGEX = { regexArguments: [1] };

export const MATCHING: readonly FunctionDefinition[] = [
  scalar(
    'text like pattern [escape character]',
    'Matches with % for any text and _ for one character.',
    likeExactly,
    { names: ['like'] },
  ),
  scalar('text ilike pattern', 'The same, ignoring case.', likeIgnoringCase, { names: ['ilike'] }),
  scalar(
    'text like any (pattern, ...)',
    'Whether one of the patterns matches; also written with "some".',
    likeMany(true),
    { names: ['like any', 'ilike any'] },
  ),
  scalar('text like all (pattern, ...)', 'Whether every pattern matches.', likeMany(false), {
    names: ['like all', 'ilike all'],
  }),
  scalar(
    'regexp_like(text, regex)',
    'Whether the regular expression is found.',
    searching('boolean', (regex, text) => regex.first(text) !== null),
    {
      ...WITH_REGEX,
      names: ['rlike', 'regexp'],
    },
  ),
  scalar(
    'regexp_extract(text, regex[, group])',
    'Group 1, or another, of the first match; empty if there is none.',
    extract(false),
    WITH_REGEX,
  ),
  scalar('regexp_extract_all(text, regex[, group])', 'That group of every match.', extract(true), WITH_REGEX),
  scalar(
    'regexp_replace(text, regex, replacement[, position])',
    'Replaces every match; $1 is a group.',
    replace,
    WITH_REGEX,
  ),
  scalar(
    'regexp_substr(text, regex)',
    'The first match, or null.',
    searching('string', (regex, text) => regex.first(text)?.[0] || null),
    WITH_REGEX,
  ),
  scalar(
    'regexp_count(text, regex)',
    'The number of matches.',
    searching('int', (regex, text) => regex.all(text).length),
    WITH_REGEX,
  ),
  scalar(
    'regexp_instr(text, regex)',
    'The position of the first match from 1, or 0.',
    searching('int', (regex, text) => (regex.first(text)?.index ?? -1) + 1),
    WITH_REGEX,
  ),
  scalar('split(text, regex[, limit])', 'The parts between the matches.', split, WITH_REGEX),
  scalar('str_to_map(text[, pairRegex[, keyRegex]])', 'Reads pairs such as a:1,b:2.', textToMap, {
    regexArguments: [1, 2],
  }),
];
