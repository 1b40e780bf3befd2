import fc from 'fast-check';
import { LosslessNumber, parse } from 'lossless-json';
import { describe, expect, it } from 'vitest';
import { orRowError, RowError } from '../../shared/core/errors.ts';
import { isNumber, isObject } from '../../shared/core/values/json.ts';
import { parseJsonMessage } from '../../shared/formats/json-message.ts';
import { parseExactly } from '../../shared/formats/json-text.ts';
import { MAX_DEPTH } from '../../shared/formats/limits.ts';

/** The parser learns from what it has read, so it is held to parsers that do not: V8's, and lossless-json for numbers. */

const read = (text) => orRowError(() => parseJsonMessage(Buffer.from(text)).body);

/** Members in their order, and numbers as `spell` gives them. */
function outline(value, spell) {
  if (isNumber(value) || value instanceof LosslessNumber) return `#${spell(String(value))}`;
  if (Array.isArray(value)) return value.map((item) => outline(item, spell));
  return isObject(value)
    ? { members: Object.entries(value).map(([name, inner]) => [name, outline(inner, spell)]) }
    : value;
}

const rounded = (text) => Number(text) + 0 || 0;

function expectAgreement(text) {
  const ours = read(text);
  let theirs = null;
  try {
    theirs = JSON.parse(text);
  } catch {
    return expect(ours, text).toMatchObject({ code: 'NOT_JSON' });
  }
  if (!isObject(theirs)) return expect(ours, text).toBeInstanceOf(RowError);
  expect(outline(ours, rounded), text).toEqual(outline(theirs, rounded));
  // That library takes this name for the prototype.
  if (text.includes('__proto__')) return;
  const exact = parse(text, null, { onDuplicateKey: ({ newValue }) => newValue });
  expect(outline(ours, String), text).toEqual(outline(exact, String));
}

const space = fc.constantFrom('', '', '', '', ' ', '\n\t', '\r ');
const name = fc.constantFrom(
  ...[
    'a',
    'ab',
    'b',
    '1',
    '',
    'schema',
    'payload',
    'p\\u0061yload',
    'a\\"',
    '__proto__',
    '北',
    '"]; x["'.replaceAll('"', '\\"'),
  ].map((own) => `"${own}"`),
);
const scalar = fc.oneof(
  fc.constantFrom(
    'null',
    'true',
    'false',
    '0',
    '-0',
    '-0.0',
    '2.50',
    '1e999',
    '1E+2',
    '1e-400',
    '"\\ud800"',
    '"\\/"',
  ),
  fc.bigInt({ min: -(2n ** 70n), max: 2n ** 70n }).map(String),
  fc.integer({ min: -3, max: 3 }).map((step) => String(2n ** 53n + BigInt(step))),
  fc.string({ unit: 'binary', maxLength: 20 }).map((text) => JSON.stringify(text)),
  fc.string().map((text) => JSON.stringify(text)),
);
const spaced = (inner) => fc.tuple(space, inner, space).map((parts) => parts.join(''));
const { object } = fc.letrec((tie) => ({
  value: spaced(
    fc.oneof(
      { maxDepth: 4 },
      scalar,
      tie('object'),
      fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items}]`),
    ),
  ),
  object: fc
    .array(fc.tuple(spaced(name), tie('value')), { maxLength: 4 })
    .map((members) => `{${members.map((member) => member.join(':'))}}`),
}));
const objects = fc.sample(object, { seed: 19, numRuns: 3000 });

describe('agrees with the reference', () => {
  it('on messages of every shape and spacing', () => {
    for (const text of objects) expectAgreement(text);
  });

  it('on a shape that it has seen often enough to compile', () => {
    for (const text of objects.slice(0, 200)) for (let round = 0; round < 25; round++) expectAgreement(text);
  });

  it('on a damaged message that follows the whole one', () => {
    const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...'{}[]",:\\ 01-+.eEtn\u0001', ''));
    for (const [index, [place, removed, added]] of fc
      .sample(damage, { seed: 19, numRuns: 12_000 })
      .entries()) {
      const characters = [...objects[index % objects.length]];
      read(characters.join(''));
      expectAgreement(characters.toSpliced(place % characters.length, removed, added).join(''));
    }
  });

  it('on more names than it remembers', () => {
    for (let round = 0; round < 70; round++)
      expectAgreement(
        JSON.stringify(
          Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`${round}-${index}`, index])),
        ),
      );
  });
});

it('keeps half a surrogate pair in text', () => {
  expect(parseExactly('["\ud800"]')).toEqual(['\ud800']);
});

it('shares one parsed schema between messages, wherever it stands and however many others come between', () => {
  const messages = [
    '{"schema":{"fields":[]},"payload":[1]}',
    ...Array.from({ length: 40 }, (_, index) => `{"schema":{"name":"${index}"}}`),
    '{ "payload": [2], "schema":{"fields":[]} }',
  ].map(read);
  expect(messages.at(-1).schema).toBe(messages[0].schema);
  expect([messages[0].payload, messages.at(-1).payload]).toEqual([[1], [2]]);
});

it.each([
  [MAX_DEPTH - 1, undefined],
  [MAX_DEPTH, 'TOO_DEEP'],
])('counts a payload of %i levels from the message around it', (levels, code) => {
  expect(read(`{"schema":{},"payload":${'['.repeat(levels)}${']'.repeat(levels)}}`).code).toBe(code);
});
