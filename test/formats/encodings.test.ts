import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { RowError } from '../../shared/core/errors.ts';
import { MAX_DEPTH, MAX_MESSAGE_BYTES } from '../../shared/formats/limits.ts';
import { readerWith } from '../support/decode.ts';
import { allTypesSent, framed, written } from '../support/registry.ts';

const record = (fields, name = 'Row') => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
});
const avro = (schema) => readerWith({ text: JSON.stringify(schema) });
const protobuf = (body, syntax = 'proto3') =>
  readerWith({ type: 'PROTOBUF', text: `syntax = "${syntax}"; ${body}` });

const varint = (whole) =>
  whole < 128n ? [Number(whole)] : [Number(whole & 127n) | 128, ...varint(whole >> 7n)];
const long = (whole) => varint((BigInt(whole) << 1n) ^ (BigInt(whole) >> 63n));

describe('Avro', () => {
  test('reads a record that contains itself, and one that is used twice', async () => {
    const node = record({ n: 'int', next: ['null', 'Node'] }, 'Node');
    const read = await avro(record({ first: node, second: 'Node' }));
    expect(read(framed(1, [2, 2, 4, 0, 6, 0]))).toMatchObject({
      first: '{"n":1,"next":{"n":2,"next":null}}',
      second: '{"n":3,"next":null}',
    });
  });

  test('tells apart the branches of a union that look alike', async () => {
    const date = { type: 'int', logicalType: 'date' };
    const read = await avro(
      record({ paid: ['null', record({ on: date }, 'A'), record({ on: 'int' }, 'B')] }),
    );
    expect([2, 4, 0].map((branch) => read(framed(1, branch ? [branch, 2] : [0])).paid)).toEqual([
      '{"A":{"on":"1970-01-02"}}',
      '{"B":{"on":1}}',
      null,
    ]);
  });

  test('reads a decimal in a fixed, where it is defined and where it is named', async () => {
    const money = { type: 'fixed', name: 'Money', size: 2, logicalType: 'decimal', precision: 4, scale: 2 };
    const read = await avro(record({ net: money, tax: 'Money' }));
    expect(read(framed(1, [0x07, 0xcf, 0xff, 0xff]))).toMatchObject({ net: '19.99', tax: '-0.01' });
  });

  test('reads NaN in a union of numbers', async () => {
    const read = await avro(record({ v: ['null', 'long', 'double'] }));
    expect(read(framed(1, [4, 0, 0, 0, 0, 0, 0, 248, 127])).v).toBe('NaN');
  });

  test('reads blocks that give their size', async () => {
    const read = await avro(record({ ids: { type: 'array', items: 'long' } }));
    expect(read(framed(1, [3, 4, 2, 4, 2, 6, 0])).ids).toBe('[1,2,3]');
  });

  test('keeps every long', async () => {
    const read = await avro(record({ id: 'long' }));
    const longs = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
    for (const id of fc.sample(longs, { seed: 1, numRuns: 500 }))
      expect(read(framed(1, long(id))).id).toBe(String(id));
  });

  const many = [...long(2 ** 40), 0];
  test.each([
    ['bytes are left over', record({ id: 'int' }), [2, 2], 'BAD_ENCODING'],
    ['bytes are missing', record({ id: 'int', name: 'string' }), [2, 8, 65], 'BAD_ENCODING'],
    ['text is not UTF-8', record({ name: 'string' }), [2, 255], 'BAD_ENCODING'],
    ['a length is negative', record({ name: 'string', id: 'int' }), [1], 'BAD_ENCODING'],
    ['a length is huge', record({ name: 'bytes' }), many, 'BAD_ENCODING'],
    ['an int is too large', record({ id: 'int' }), long(2 ** 40), /^BAD_/],
    ['a boolean is neither', record({ is: 'boolean' }), [7], 'BAD_ENCODING'],
    ['a union has no such branch', record({ id: ['null', 'int'] }), [4], 'BAD_ENCODING'],
    [
      'an enum has no such symbol',
      record({ a: { type: 'enum', name: 'E', symbols: ['A'] } }),
      [2],
      'BAD_ENCODING',
    ],
    [
      'an array claims a trillion nulls',
      record({ a: { type: 'array', items: 'null' } }),
      many,
      'TOO_COMPLEX',
    ],
    ['a map claims a trillion entries', record({ a: { type: 'map', values: 'int' } }), many, 'TOO_COMPLEX'],
    ['a record nests without end', record({ next: 'Row' }), [], /^(BAD_ENCODING|TOO_)/],
    ['a list is too deep', record({ next: ['null', 'Row'] }), [...Array(MAX_DEPTH).fill(2), 0], 'TOO_DEEP'],
    ['its schema names an unknown type', record({ id: 'Nothing' }), [2], 'BAD_SCHEMA'],
    ['it is not a record', 'int', [2], 'NOT_AN_OBJECT'],
  ])('refuses a message where %s', async (_, schema, bytes, code) => {
    expect((await avro(schema))(framed(1, bytes)).code).toMatch(code);
  });

  test('refuses a schema that doubles at each of 40 levels', async () => {
    let schema = record({}, 'R0');
    for (let level = 1; level <= 40; level++) schema = record({ a: schema, b: `R${level - 1}` }, `R${level}`);
    expect((await avro(schema))(framed(1)).code).toMatch(/TOO_COMPLEX|BAD_SCHEMA/);
  });

  test('refuses a schema that is 5,000 levels deep', async () => {
    const text = `${'{"type":"array","items":'.repeat(5000)}"int"${'}'.repeat(5000)}`;
    expect((await readerWith({ text }))(framed(1, [0])).code).toBe('BAD_SCHEMA');
  });

  test("refuses a message of Glue's that unpacks past the limit", async () => {
    const packed = deflateSync(Buffer.alloc(MAX_MESSAGE_BYTES + 1));
    const read = await avro(record({ id: 'int' }));
    expect(read(Buffer.concat([Buffer.from([3, 5]), Buffer.alloc(16), packed])).code).toBe('BAD_ENCODING');
  });
});

describe('Protobuf', () => {
  test('makes an absent field null, whatever its default', async () => {
    const read = await protobuf(
      'message Row { required int32 id = 1; optional int32 n = 2 [default = 7]; }',
      'proto2',
    );
    expect(read(framed(1, [0, 8, 1]))).toMatchObject({ id: '1', n: null });
    expect(read(framed(1, [0, 16, 1])).code).toBe('BAD_ENCODING');
  });

  test("reads Confluent's decimal", async () => {
    const read = await protobuf(
      'import "confluent/type/decimal.proto"; message Row { confluent.type.Decimal a = 1; }',
    );
    expect(read(framed(1, [0, 10, 6, 10, 2, 0x07, 0xcf, 24, 2])).a).toBe('19.99');
  });

  const deep = Array(MAX_DEPTH)
    .fill()
    .reduce((inner) => [10, ...varint(BigInt(inner.length)), ...inner], []);
  test.each([
    ['a field is not in its schema', [0, 40, 1], 'BAD_ENCODING'],
    ['a field has another wire type', [0, 16, 1], 'BAD_ENCODING'],
    ['text is not UTF-8', [0, 18, 1, 255], 'BAD_ENCODING'],
    ['a length is huge', [0, 18, 255, 255, 255, 255, 7], 'BAD_ENCODING'],
    ['its type is not in the file', [2, 10], 'BAD_ENCODING'],
    ['its type is two billion levels in', [254, 255, 255, 255, 15], 'BAD_ENCODING'],
    ['it is too deep', [0, ...deep], /TOO_DEEP|BAD_ENCODING/],
  ])('refuses a message where %s', async (_, bytes, code) => {
    const read = await protobuf('message Row { Row next = 1; string name = 2; }');
    expect(read(framed(1, bytes)).code).toMatch(code);
  });
});

test('JSON Schema refuses a message that lacks a required field, or has another type', async () => {
  const schema = { type: 'object', required: ['id'], properties: { id: { type: 'integer' } } };
  const read = await readerWith({ type: 'JSON', text: JSON.stringify(schema) });
  expect(read(framed(1, '{"name":"a"}')).code).toBe('BAD_ENCODING');
  expect(read(framed(1, '{"id":1.5}'))).toBeInstanceOf(RowError);
});

describe.each([
  ['Avro', written('avro'), 1, 'json'],
  ['Protobuf', written('protobuf'), 0, 'json'],
  ['JSON Schema', written('json'), 0, 'json'],
  ["Debezium's Avro", allTypesSent('postgres', 'avro'), 0, 'debezium'],
])('%s', (_, { records, answers }, index, format) => {
  const { value } = records[index];
  const referencesOf = ({ references = [] }) =>
    references.flatMap(({ name, subject, version }) => {
      const answer = answers[`/subjects/${encodeURIComponent(subject)}/versions/${version}`];
      return [...referencesOf(answer), { name, text: answer.schema }];
    });
  const answer = answers[`/schemas/ids/${value.readInt32BE(1)}`];
  const schema = { type: answer.schemaType ?? 'AVRO', text: answer.schema, references: referencesOf(answer) };

  test('meets damaged bytes only with a row or a row error', async () => {
    const read = await readerWith(schema, { format });
    expect(read(value)).toHaveProperty('ums_op_');
    const place = fc.integer({ min: 5, max: value.length - 1 });
    const spliced = ([start, bytes]) =>
      Buffer.concat([value.subarray(0, start), bytes, value.subarray(start + 1)]);
    const damaged = fc.oneof(
      place.map((end) => value.subarray(0, end)),
      fc.tuple(place, fc.uint8Array({ maxLength: 3 })).map(spliced),
      fc.tuple(place, fc.constant(Buffer.from(long(2 ** 31 - 1)))).map(spliced),
    );
    const outcomes = fc.sample(damaged, { seed: 18, numRuns: 1500 }).map(read);
    const errors = outcomes.filter((own) => own instanceof RowError);
    expect(errors.length).toBeGreaterThan(700);
    expect(errors.filter(({ message }) => /Oslo|订单/.test(message))).toEqual([]);
  });

  test('meets a damaged schema only with a row or a row error', async () => {
    const words = [...schema.text.matchAll(/\w+/g)];
    const changes = fc.tuple(
      fc.constantFrom(...words),
      fc.constantFrom(...words.map(([word]) => word), '', '-1'),
    );
    const outcomes = [];
    for (const [{ 0: word, index: start }, other] of fc.sample(changes, { seed: 18, numRuns: 200 })) {
      const text = schema.text.slice(0, start) + other + schema.text.slice(start + word.length);
      outcomes.push((await readerWith({ ...schema, text }, { format }))(value));
    }
    expect(outcomes.filter((own) => !(own instanceof RowError) && !own.ums_op_)).toEqual([]);
  });
});
