import fc from 'fast-check';
import { expect, it } from 'vitest';
import { jsonTextOf } from '../../shared/core/values/json.ts';
import { JsonMessage } from '../../shared/formats/json-message.ts';
import { MAX_DEPTH } from '../../shared/formats/limits.ts';

function read(text) {
  try {
    const { body, exact } = new JsonMessage(Buffer.from(text));
    return { body, exact: jsonTextOf(exact) };
  } catch (error) {
    return { code: error.code, message: error.message };
  }
}

/** A message that does not end in its brace is parsed in one piece. */
const readWhole = (text) => read(`${text} `);

const key = fc.constantFrom(
  '"schema"',
  '"payload"',
  '"p\\u0061yload"',
  '"a\\"payload"',
  '"__proto__"',
  '"北"',
);
const { object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('null', '1', '9007199254740993', '2.50', '"\\"payload\\":"', '"}"', '[]', '', '1}'),
    tie('object'),
  ),
  object: fc
    .array(fc.tuple(key, tie('value')), { maxLength: 3 })
    .map((members) => `{${members.map((member) => member.join(':'))}}`),
}));

it('reads a message alike whether or not its schema is parsed apart from its payload', () => {
  const messages = fc.oneof(
    object,
    fc.tuple(object, object).map(([schema, payload]) => `{"schema":${schema},"payload":${payload}}`),
  );
  const agrees = (text) => {
    const [split, whole] = [read(text), readWhole(text)];
    expect([split.code, split.body, split.exact]).toEqual([whole.code, whole.body, whole.exact]);
  };
  fc.assert(fc.property(messages, agrees), { seed: 1, numRuns: 5000 });
});

it('shares one parsed schema between messages', () => {
  const [first, second] = [1, 2].map((id) => read(`{"schema":{"fields":[]},"payload":[${id}]}`).body);
  expect(second.schema).toBe(first.schema);
  expect([first.payload, second.payload]).toEqual([[1], [2]]);
});

it.each([
  [MAX_DEPTH - 1, undefined],
  [MAX_DEPTH, 'TOO_DEEP'],
])('counts a payload of %i levels from the message around it', (levels, code) => {
  const text = `{"schema":{},"payload":${'['.repeat(levels)}${']'.repeat(levels)}}`;
  expect([read(text).code, readWhole(text).code]).toEqual([code, code]);
});
