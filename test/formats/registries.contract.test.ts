import { describe, expect, test } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { sourceOf } from '../support/changes.ts';
import { query, uniqueName } from '../support/database.ts';
import { recordOf } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';
import { framed, replayRegistry, written } from '../support/registry.ts';
import { flowInto } from '../support/stream.ts';

const LAST_ID = '9223372036854775807';
const FIRST = [LAST_ID, '-12345678901234567890.0001', null, '2026-03-01 09:00:00.000001'];
const FIRST_COLUMNS = 'id, amount, note, paid_at';
const FIVE_MINUTES = 300_001;

async function open(name, { format = 'json', instance, ...settings } = {}) {
  const { records, answers } = written(name);
  const registry = await replayRegistry(answers);
  const platform = await openPlatform({
    instances: [{ ...registry.instance, ...instance?.(registry.instance) }],
    sources: sourceOf(format, { registry: 'schemas' }),
    sink: { evolve: true },
    ...settings,
  });
  const row = async (id) =>
    JSON.parse(
      (
        await query(
          `select jsonb_object_agg(key, value) from ${platform.name} t, json_each_text(to_json(t)) where id = ${id} and key not like 'ums%'`,
        )
      )[0][0],
    );
  return { ...platform, registry, records, row };
}

describe("what Confluent's and Glue's serializers wrote", () => {
  test('Avro, in two versions of a schema, with a reference and a tombstone', async () => {
    const { write, records, rows, row } = await open('avro', { format: 'connect' });
    await write(...records.slice(0, 3));
    expect((await rows(FIRST_COLUMNS)).at(-1)).toEqual(FIRST);
    expect(await row(2)).toEqual({
      id: '2',
      amount: FIRST[1],
      note: 'Åse 订单 🚀',
      paid_at: '2026-03-01T09:00:00.000001',
      address: '{"city": "Oslo", "since": "1969-12-31"}',
      reference: '9007199254740993',
      state: 'PAID',
      parts: '[19.99, -0.01]',
      labels: '{"__proto__": -9223372036854775808}',
      token: '00000000-0000-0000-0000-000000000001',
      local: '2026-03-01T09:00:00.123',
      opens: '08:30:00.000005',
      rate: '1.1',
      receipt: '\\xff00',
    });
    expect(await row(3)).toMatchObject({ reference: 'r-1', rate: 'NaN' });
    await write(records[3]);
    expect(await rows('id, ums_active_')).toEqual([
      ['2', '1'],
      ['3', '0'],
      [LAST_ID, '1'],
    ]);
  });

  test('Protobuf, with a nested type, an import and the well-known types', async () => {
    const { write, records, row } = await open('protobuf');
    await write(...records);
    expect(await row(LAST_ID)).toEqual({
      id: LAST_ID,
      big: '18446744073709551615',
      count: '-7',
      note: '',
      limit: '0',
      paid_at: '2026-03-01T09:00:00.000001',
      due: '2026-03-01',
      term: 'PT-1.5S',
      state: 'PAID',
      address: '{"zip": null, "city": "Oslo"}',
      parts: '[-9223372036854775808, 1]',
      labels: '{"9007199254740993": "big"}',
      receipt: '\\xff00',
      rate: '1.1',
      extra: '{"a": [1.5, null, "b"]}',
      iban: null,
      card: '0',
    });
    expect(await row(2)).toMatchObject({
      big: '0',
      note: null,
      limit: null,
      paid_at: null,
      state: 'OPEN',
      parts: '[]',
      card: null,
    });
  });

  test('JSON Schema', async () => {
    const { write, records, rows } = await open('json');
    await write(...records);
    expect(await rows(FIRST_COLUMNS)).toEqual([[LAST_ID, '19.99', null, FIRST[3]]]);
  });

  test("Glue's Avro, plain and compressed, and its JSON", async () => {
    const { write, records, rows, parked } = await open('glue', { instance: () => ({ system: 'glue' }) });
    await write(...records);
    expect(await rows(FIRST_COLUMNS)).toEqual([
      ['2', ...FIRST.slice(1)],
      ['3', '19.99', null, FIRST[3]],
      FIRST,
    ]);
    await write({ value: Buffer.from(records[0].value).fill(7, 2, 18) });
    expect(await parked()).toMatchObject([
      { reason: expect.stringContaining('does not know the id 07070707-') },
    ]);
  });

  test('a schema of the source picks from the record', async () => {
    const fields = [
      { name: 'id', type: 'long' },
      { name: 'address', type: 'jsonobject', sub_fields: [{ name: 'since', type: 'date' }] },
      { name: 'parts', type: 'decimalarray' },
    ];
    const sources = sourceOf('json', { registry: 'schemas', schema: { fields } });
    const { write, records, rows } = await open('avro', { sources, sink: { keys: ['id', 'parts'] } });
    await write(records[1]);
    expect(await rows('parts, since')).toEqual([
      ['-0.01', '1969-12-31'],
      ['19.99', '1969-12-31'],
    ]);
  });
});

describe('a registry', () => {
  test('is asked once for each schema', async () => {
    const { write, records, registry } = await open('avro');
    for (let round = 0; round < 3; round++) await write(...records.slice(0, 3));
    expect(registry.requests.map(({ url }) => url).sort()).toEqual([
      '/schemas/ids/2',
      '/schemas/ids/3',
      '/subjects/address/versions/1?deleted=true',
    ]);
  });

  test.each([
    ['is down', (registry) => Object.assign(registry, { status: 503 }), 'status 503'],
    ['refuses the user', (registry) => Object.assign(registry, { status: 401 }), 'Check the user'],
    ['is some other server', (registry) => Object.assign(registry, { status: 200 }), 'Check its URL'],
    ['lacks the id', (registry) => Object.assign(registry, { answers: {} }), 'does not know the id 2'],
  ])('that %s parks the rows, which land once it is mended', async (_, spoil, reason) => {
    const other = flowInto(uniqueName(), { name: 'other', source: 'kafka.local.other.users' });
    const sources = [
      ...sourceOf('json', { registry: 'schemas' }),
      { namespace: other.source, format: 'json' },
    ];
    const { send, records, registry, parked, drain, rows, clock, runJob, name } = await open('avro', {
      sources,
      backups: [other, BACKUP],
    });
    const { answers } = registry;
    spoil(registry);
    const counts = await send(records[0], { topic: 'other', value: '{"id":1}' });
    expect(counts).toMatchObject({ orders: { parked: 1 }, other: { written: 1 }, backup: { written: 1 } });
    expect(await parked()).toMatchObject([
      { code: 'SCHEMA_UNAVAILABLE', reason: expect.stringContaining(reason) },
    ]);

    Object.assign(registry, { answers, status: undefined });
    clock.nowMs += FIVE_MINUTES;
    expect(await drain()).toEqual({ written: 1 });
    expect(await rows(FIRST_COLUMNS)).toEqual([FIRST]);
    await query(`truncate ${name}`);
    expect((await runJob({})).outcomes).toEqual({ written: 1 });
  });

  test('that lacks one id does not let a later change to the row be overwritten', async () => {
    const { write, records, registry, drain, rows, clock } = await open('avro', { format: 'connect' });
    const { '/schemas/ids/3': second, ...others } = registry.answers;
    registry.answers = others;
    expect(await write(records[2], records[3])).toMatchObject({ parked: expect.any(Number) });
    registry.answers['/schemas/ids/3'] = second;
    clock.nowMs += FIVE_MINUTES;
    await drain();
    expect(await rows('id, ums_active_')).toEqual([['3', '0']]);
  });

  test('that lacks an id does not hold up a Job, whose dead letter can be redriven', async () => {
    const { write, records, registry, runJob, redrive, deadLetters, rows, clock } = await open('avro');
    const { answers } = registry;
    registry.answers = {};
    await write(records[0]);
    expect(await runJob({})).toMatchObject({ state: 'done', outcomes: { deadLettered: 1 } });
    expect(await deadLetters()).toMatchObject([{ code: 'SCHEMA_UNAVAILABLE' }]);

    registry.answers = answers;
    clock.nowMs += FIVE_MINUTES;
    expect(await redrive()).toEqual({ written: 1 });
    expect(await rows(FIRST_COLUMNS)).toEqual([FIRST]);
  });

  test('that has lost its schemas, or given their ids to others, stops no Job or redrive', async () => {
    const columns = 'id bigint primary key, amount numeric(5, 2), note text, paid_at timestamp';
    const { write, records, registry, redrive, runJob, rows, name, objects } = await open('avro', {
      columns,
      sink: {},
    });
    expect(await write(records[0])).toEqual({ deadLettered: 1 });
    expect(await keysUnder(objects, 'schemas/v1/shop/')).toHaveLength(2);
    await query(`alter table ${name} alter amount type numeric`);

    registry.answers = { '/schemas/ids/2': { schema: '"string"' } };
    expect(await redrive()).toEqual({ written: 1 });
    await query(`truncate ${name}`);
    registry.stop();
    expect((await runJob({})).outcomes).toEqual({ written: 1 });
    expect(await rows(FIRST_COLUMNS)).toEqual([FIRST]);
  });

  test('that is gone does not stop a new instance of the Stream', async () => {
    const { write, records, registry, newHandler } = await open('avro');
    await write(records[0]);
    registry.stop();
    const { flows } = await newHandler()(eventOf([recordOf(records[0], 9)]));
    expect(flows.find(({ flow }) => flow === 'orders').counts.written).toBe(1);
  });

  test('gets its user and password', async () => {
    const { write, records, registry } = await open('avro', {
      instance: ({ url }) => ({ url: url.replace('//', '//reader@'), password: { secret: 'registry' } }),
      ports: { secrets: { registry: 'pä:ss' } },
    });
    expect(await write(records[0])).toEqual({ written: 1 });
    expect(registry.requests[0].headers.authorization).toBe(
      `Basic ${Buffer.from('reader:pä:ss').toString('base64')}`,
    );
  });
});

test('bytes that do not fit their schema are a dead letter, beside the rows that do', async () => {
  const { write, records, deadLetters } = await open('avro');
  expect(await write({ value: framed(2, [2, 200]) }, records[0], '{"id":5}')).toEqual({
    written: 2,
    deadLettered: 1,
  });
  expect(await deadLetters()).toMatchObject([{ code: 'BAD_ENCODING' }]);
});

test('Avro for a source without a registry is a dead letter, which lands once the source names one', async () => {
  const { write, records, deadLetters, edit, redrive, rows } = await open('avro', {
    sources: sourceOf('json'),
  });
  await write(records[0]);
  expect(await deadLetters()).toMatchObject([{ reason: expect.stringContaining('"registry"') }]);
  await edit({}, { sources: sourceOf('json', { registry: 'schemas' }) });
  expect(await redrive()).toEqual({ written: 1 });
  expect(await rows(FIRST_COLUMNS)).toEqual([FIRST]);
});

test("a schema's id may be in a header", async () => {
  const { write, records, registry, rows } = await open('avro');
  const guid = '00000000-0000-0000-0000-000000000002';
  registry.answers[`/schemas/guids/${guid}`] = registry.answers['/schemas/ids/2'];
  const header = Buffer.from(`01${guid.replaceAll('-', '')}`, 'hex');
  await write({
    value: records[0].value.subarray(5),
    headers: [{ name: '__value_schema_id', value: header }],
  });
  expect(await rows(FIRST_COLUMNS)).toEqual([FIRST]);
});
