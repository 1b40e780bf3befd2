import { expect, test } from 'vitest';
import { sourceSchema } from '../../shared/control/manifest/source-schema.ts';
import { Decoder } from '../../shared/formats/decoder.ts';
import { Message } from '../../shared/formats/message.ts';
import { openApi } from '../support/api.ts';
import { canal, json } from '../support/changes.ts';
import { save, wormhole } from '../support/cli.ts';
import { decoderOf, inferFrom } from '../support/decode.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';

const read = (fields, message) => decoderOf({ format: 'json', schema: { fields } })(json(message), 7)[0];
const field = (name, type, ...sub_fields) => ({ name, type, ...(sub_fields.length > 0 && { sub_fields }) });
const [city, zip, sku] = [field('city', 'string'), field('zip', 'int'), field('sku', 'string')];
const geo = (tuple_sep) => ({ ...field('geo', 'tuple', city, zip), tuple_sep });
const failing = (text) => ({ message: expect.stringContaining(text) });

test.each([
  [
    [field('Qty', 'int'), { ...field('Qty', 'string'), rename: 'AsText' }],
    { Qty: 3, qty: 4, other: 5 },
    [{ qty: '3', astext: '3' }],
  ],
  [
    [field('a', 'jsonobject', field('b', 'jsonobject', zip)), city],
    { a: { b: '{"zip":1}' } },
    [{ zip: '1', city: null }],
  ],
  [[field('born', 'datetime')], { born: '19900101' }, [{ born: '1990-01-01 00:00:00.000000' }]],
  [[field('a', 'jsonobject', zip)], {}, [{ zip: null }]],
  [[field('a', 'jsonobject')], { a: { n: '#1.10' } }, [{ a: '{"n":1.10}' }]],
  [[geo('|')], { geo: 'Oslo|150|x' }, [{ city: 'Oslo', zip: '150' }]],
  [[geo('\\s*;\\s*')], { geo: 'Oslo ; 150' }, [{ city: 'Oslo', zip: '150' }]],
  [[geo('.')], {}, [{ city: null, zip: null }]],
  [[geo(',')], { geo: 'Oslo' }, [failing('2 pieces')]],
  [
    [field('n', 'longarray')],
    { n: ['#9007199254740993', 'x', null] },
    [{ n: '9007199254740993' }, failing('"n"'), { n: null }],
  ],
  [[field('n', 'intarray')], { n: [] }, []],
  [[field('n', 'intarray')], {}, [{ n: null }]],
  [
    [zip, field('items', 'jsonarray', sku)],
    { zip: 1, items: [{ sku: 'a' }, {}] },
    [
      { zip: '1', sku: 'a' },
      { zip: '1', sku: null },
    ],
  ],
  [[field('items', 'jsonarray', sku)], {}, failing('is missing')],
  [[zip], { zip: 1 }, [{ ums_id_: '7', ums_ts_: '2023-11-14 22:13:20.007000', ums_op_: 'i' }]],
  [
    [field('namespace', 'string')],
    { namespace: 'com.acme.shop.api', protocol: { type: 'tcp' } },
    [{ namespace: 'com.acme.shop.api' }],
  ],
  [
    [{ ...field('a', 'int'), rename: 'ums_op_', ums_sys_mapping: 'i:1,u:2,d:3' }],
    { a: 3 },
    [{ ums_op_: 'd' }],
  ],
  [
    [{ ...field('a', 'int'), rename: 'ums_op_', ums_sys_mapping: 'i:1,u:2,d:3' }],
    { a: 4 },
    [failing('does not map')],
  ],
  [[{ ...field('at', 'long'), rename: 'ums_ts_' }], {}, [failing('event time')]],
])('%j reads %j', (fields, message, rows) => {
  expect(read(fields, message)).toMatchObject(rows);
});

test.each([
  1709634030,
  '1709634030000',
  1709634030000000,
  '#1709634030000000000',
  20240305102030,
  '2024/03/05 10:20:30',
  '2024-03-05T11:20:30+01:00',
])('the event time may be written %s', (at) => {
  expect(read([{ ...field('at', 'long'), rename: 'ums_ts_' }], { at })).toMatchObject([
    { ums_ts_: '2024-03-05 10:20:30.000000' },
  ]);
});

test.each([
  [{ schema: { fields: [zip, field('a', 'jsonobject', zip)] } }, 'Two fields make the column "zip"'],
  [{ schema: { fields: [field('a', 'intarray'), field('b', 'jsonarray', zip)] } }, 'Only one array'],
  [{ schema: { fields: [{ ...zip, renam: 'x' }] } }, '"rename"'],
  [{ schema: { fields: [geo('(')] } }, 'regular expression'],
  [{ schema: json({ fields: [zip] }), format: 'ums' }, 'only for format: json'],
  [{ format: 'canal', idFrom: 'position' }, 'Use offset'],
  [{ format: 'dms', namespace: 'mysql.crm.shop.orders' }, 'name the topic'],
  [{ columns: { a: 'money' } }, 'Use one of'],
])('the source %j is refused', (source, message) => {
  expect(
    sourceSchema.safeParse({ namespace: ORDERS, format: 'json', ...source }).error.issues[0].message,
  ).toContain(message);
});

test("keys are renamed by the original's rules", () => {
  const to = (table) => `data_increment_data.kafka.local.shop.${table}.*.*.*`;
  const takers = (settings, key) =>
    decoderOf(
      ...['a', 'b'].map((table) => ({ namespace: `kafka.local.shop.${table}`, format: 'json', ...settings })),
    )({ key, value: '{"n":1}' }).map((rows) => (Array.isArray(rows) ? 'rows' : rows?.code));
  const exact = { topicName: 'shop', originKey: 'old', renameKey: to('b') };
  expect(takers({}, to('a'))).toEqual(['rows', undefined]);
  expect(takers({}, 'old')).toEqual(['NO_NAMESPACE', 'NO_NAMESPACE']);
  expect(takers({ renameKeyConfig: [exact] }, 'old')).toEqual([undefined, 'rows']);
  expect(takers({ renameKeyConfig: [exact] }, to('a'))).toEqual(['rows', undefined]);
  expect(takers({ renameKeyConfig: [exact, { topicName: 'shop', renameKey: to('a') }] }, 'old')).toEqual([
    'rows',
    undefined,
  ]);
  expect(takers({ useDefaultKey: true }, to('other'))).toEqual(['rows', 'rows']);
});

test('UMS under the namespace of a JSON source is still UMS', () => {
  expect(
    decoderOf({ format: 'json', schema: { fields: [zip] } })(ums('id:int', [['d', 5, 1]])),
  ).toMatchObject([[{ id: '1', ums_op_: 'd' }]]);
});

const SAMPLES = [
  json({
    user: { id: 'u1' },
    id: 1,
    total: 1,
    day: '2024-03-05',
    note: null,
    tags: ['a'],
    lines: [{ id: 5 }],
  }),
  json({ id: 2, total: '#1.50', day: '2024-03-05 10:20:30', lines: [] }),
];

test('a schema is inferred the same through the API and the command line', async () => {
  const inferred = await (await openApi()).admin.post('/infer', { messages: SAMPLES });
  expect(inferred.schema.fields).toEqual([
    field('user', 'jsonobject', { ...field('id', 'string'), rename: 'user_id' }),
    field('id', 'long'),
    field('total', 'decimal'),
    field('day', 'string'),
    field('note', 'string'),
    field('tags', 'jsonarray'),
    field('lines', 'jsonarray', { ...field('id', 'long'), rename: 'lines_id' }),
  ]);
  const file = (...lines) => save(temporaryFolder(), 'samples.jsonl', lines.join('\n'));
  expect(JSON.parse((await wormhole(['infer', '--json', '--input', file(...SAMPLES)])).stdout)).toEqual(
    inferred,
  );
  expect(await wormhole(['infer', '--input', file('{}', '{"a":')])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('samples.jsonl:2'),
  });
  expect(inferFrom([canal('INSERT', [{}])])).toEqual({
    format: 'canal',
  });
});

const at = { ...field('at', 'datetime'), rename: 'ums_ts_' };
const [EARLY, LATE] = ['2024-03-05 10:00:00.000000', '2024-03-05 11:00:00.000000'];

test.each([
  [[zip, at], { zip: 'x', at: EARLY }, [EARLY]],
  [[at, field('items', 'jsonarray', zip)], { at: EARLY, items: [{ zip: 1 }, { zip: 'x' }] }, [EARLY, EARLY]],
  [
    [zip, field('items', 'jsonarray', sku, at)],
    { zip: 'x', items: [{ at: EARLY }, { at: 'soon' }, { at: LATE }] },
    [EARLY, undefined, LATE],
  ],
  [[zip], { zip: 'x' }, [undefined]],
])('a bad row keeps its event time, where that can be read: %#', (fields, message, times) => {
  const decoder = new Decoder(sourceSchema.parse({ namespace: ORDERS, format: 'json', schema: { fields } }));
  const value = Buffer.from(json(message));
  const { rows, timeOf } = decoder.decode(new Message({ value, offset: 7, timestamp: 0, headers: [] }));
  expect(rows.at(-1)).toBeInstanceOf(Error);
  expect(rows.map((_, position) => timeOf(position))).toEqual(times);
});
