import fc from 'fast-check';
import { parse } from 'lossless-json';
import { describe, expect, test } from 'vitest';
import { postgresEvent, UNAVAILABLE, withSchema } from '../support/changes.ts';
import { ORDERS } from '../support/messages.ts';
import { found } from '../support/origin.ts';
import { openTable, servers } from './clickhouse-fixture.ts';

const DEBEZIUM = [{ namespace: ORDERS, format: 'debezium', columns: { id: 'long' } }];
const NULL_ELEMENT = 'not Nullable';
const INEXACT = 'exactly';

/** A column's type, a value, the server's spelling of it, a value that does not fit, and a word of the reason. */
const ARRAYS = [
  ['Array(Int64)', '[9007199254740993,-1]', '[9007199254740993,-1]', '[9223372036854775808]', INEXACT],
  ['Array(UInt8)', '[]', '[]', '[7654,null]', INEXACT],
  ['Array(Int32)', '[1]', '[1]', '[7654,null]', NULL_ELEMENT],
  [
    'Array(Nullable(String))',
    '["it\'s 订单",null,""]',
    "['it\\'s 订单',NULL,'']",
    '{"a":7654}',
    'JSON array',
  ],
  [
    'Array(Array(Decimal(18, 2)))',
    '[[1234567890123456.78],[]]',
    '[[1234567890123456.78],[]]',
    '[[7654.999]]',
    INEXACT,
  ],
  ['Array(Float64)', '[0.1,1e300]', '[0.1,1e300]', '[7654.12345678901234567]', INEXACT],
  ['Array(Date)', '["2024-03-10"]', "['2024-03-10']", '[7654]', INEXACT],
  ["Array(Enum8('a,)' = 1, 'b' = 2))", '["a,)"]', "['a,)']", '["7654"]', INEXACT],
  ['Array(String)', '["a"]', "['a']", '7654 is no JSON', 'not JSON'],
];

const CURRENT_TYPES = [
  ['Array(Tuple(Int8, String))', '[[1,"a"]]', "[(1,'a')]", '[[1,"a",7654]]', 'other fields'],
  ['Array(LowCardinality(Nullable(String)))', '["a",null]', "['a',NULL]", '["7654\\ud800"]', INEXACT],
  [
    "Array(DateTime64(6, 'UTC'))",
    '["2024-03-10 02:30:00.123456"]',
    "['2024-03-10 02:30:00.123456']",
    '["7654-01-01 00:00:00"]',
    INEXACT,
  ],
  [
    'Map(LowCardinality(String), Nullable(Int64))',
    '{"b":9007199254740993,"a.b":null,"__proto__":1}',
    "{'b':9007199254740993,'a.b':NULL,'__proto__':1}",
    '{"a":7654.5}',
    INEXACT,
  ],
  [
    'Map(Int32, Array(Bool))',
    '[[2,[true]],[1,[]]]',
    '{2:[true],1:[]}',
    '{"7654":[],"7654.0":[]}',
    'same key twice',
  ],
  ['Map(String, Map(String, String))', '{"a":{"b":"c"}}', "{'a':{'b':'c'}}", '{"a":[7654]}', 'JSON object'],
  ['Tuple(a Int8, `b c` Nullable(String))', '{"a":1}', '(1,NULL)', '{"a":1,"7654":2}', 'other fields'],
  ['Array(JSON)', '[{"a":1},"{\\"b\\":2}"]', `['{"a":1}','{"b":2}']`, '[7654]', 'JSON object'],
  [
    'JSON',
    '{"b":9007199254740993,"a":18446744073709551615}',
    '{"a":18446744073709551615,"b":9007199254740993}',
    '{"7654.a":1}',
    'dot',
  ],
  [
    'JSON',
    '{"a":0.1234567890123456789,"b":18446744073709551616}',
    '{"a":0.1234567890123456789,"b":18446744073709551616}',
    '{"a":7654e400}',
    INEXACT,
  ],
  [
    'JSON',
    '{"a":[9007199254740993,0.5],"b":[1,true],"c":[true,"x",null]}',
    '{"a":[9007199254740993,0.5],"b":[1,true],"c":[true,"x",null]}',
    '[7654]',
    'JSON object',
  ],
  [
    'Nullable(JSON)',
    '{"a":"2024-03-10T02:30:00.5+01:00","b":null,"c":{},"d":[{}]}',
    '{"a":"2024-03-10T02:30:00.5+01:00","d":[{}]}',
    '"{\\"a\\":7654}"',
    'object',
  ],
  [
    'JSON(max_dynamic_paths=1, a.b Decimal(38, 2), `c d` Nullable(Date))',
    '{"a":{"b":12345678901234567890.12,"x":1},"y":[2],"z":"3"}',
    '{"a":{"b":12345678901234567890.12,"x":1},"c d":null,"y":[2],"z":"3"}',
    '{"a":{"b":7654.001}}',
    INEXACT,
  ],
  ['JSON(a Int32)', '{"a":1}', '{"a":1}', '{"b":7654}', NULL_ELEMENT],
];

async function select(server, { name }, expression) {
  const text = await servers[server].query(
    `select toString(${expression}) as own from ${name} final order by id format JSONEachRow`,
  );
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line).own);
}

const openValue = (server, type, options) =>
  openTable(server, 'id:long, value:string', `id Int64, value ${type}`, options);
const verify = async ({ runJob }) => found(await runJob({ verify: true }));

function valueCases(server, cases) {
  test.each(cases)(
    '%s takes %s exactly, and refuses alone what does not fit',
    async (type, good, stored, bad, reason) => {
      const platform = await openValue(server, type);
      expect(await platform.put(['i', 1, '1', good], ['i', 1, '2', bad])).toEqual({
        written: 1,
        deadLettered: 1,
      });
      expect(await select(server, platform.table, 'value')).toEqual([stored]);
      const [, message] = /"(Column \\"value\\".*?SQL step\.)"/.exec(
        JSON.stringify(await platform.deadLetters()),
      );
      expect(message).toContain(reason);
      expect(message).not.toContain('7654');
      expect(await verify(platform)).toMatchObject({ matching: 1 });
    },
  );

  test('unchanged values, and those of a deleted row, stay as they are', async () => {
    const row = (pick) => ({
      id: 1,
      ...Object.fromEntries(cases.map((own, index) => [`c${index}`, pick(own)])),
    });
    const columns = `id Int64, ${cases.map(([type], index) => `c${index} ${type}`)}`;
    const { write, table } = await openTable(server, 'id:long', columns, { sources: DEBEZIUM });
    await write(
      postgresEvent(
        'c',
        1,
        row(([, good]) => good),
      ),
    );
    expect(
      await write(
        postgresEvent(
          'u',
          2,
          row(() => UNAVAILABLE),
        ),
      ),
    ).toEqual({ written: 1 });
    expect(await write(postgresEvent('d', 3, { id: 1 }))).toEqual({ written: 1 });
    expect(await select(server, table, 'ums_id_')).toEqual(['3']);
    for (const [index, [, , stored]] of cases.entries())
      expect(await select(server, table, `c${index}`)).toEqual([stored]);
  });
}

function arrayCases(server) {
  test('a null is refused by an Array, unless it is to be empty', async () => {
    const rows = [
      ['i', 1, '1', null],
      ['i', 1, '2', '[1,null]'],
    ];
    expect(await (await openValue(server, 'Array(Int32)')).put(...rows)).toEqual({ deadLettered: 2 });
    const { put, table } = await openValue(server, 'Array(Int32)', { sink: { onNull: 'zero' } });
    await put(...rows);
    expect(await select(server, table, 'value')).toEqual(['[]', '[1,0]']);
  });

  test("Debezium's arrays keep the types of their elements", async () => {
    const decimal = {
      type: 'bytes',
      name: 'org.apache.kafka.connect.data.Decimal',
      parameters: { scale: '2' },
    };
    const arrays = {
      data: ['String', { type: 'bytes' }, ['AP8='], 'hex(data[1])', '00FF'],
      price: ['Decimal(9, 2)', decimal, ['B88='], 'price', '[19.99]'],
      day: ['Date', { type: 'int32', name: 'io.debezium.time.Date' }, [19_792], 'day', "['2024-03-10']"],
      ratio: ['Float32', { type: 'float' }, [1.1, 'NaN'], 'ratio', '[1.1,nan]'],
    };
    const entries = Object.entries(arrays);
    const platform = await openTable(
      server,
      'id:long',
      `id Int64, ${entries.map(([name, [type]]) => `${name} Array(${type})`)}`,
      { sources: DEBEZIUM },
    );
    const fields = [
      { field: 'id', type: 'int64' },
      ...entries.map(([field, [, items]]) => ({ field, type: 'array', items })),
    ];
    const send = (op, lsn, more) =>
      platform.write(
        withSchema(
          postgresEvent(op, lsn, {
            id: 1,
            ...Object.fromEntries(entries.map(([name, [, , value]]) => [name, value])),
            ...more,
          }),
          fields,
        ),
      );
    expect(await send('c', 1)).toEqual({ written: 1 });
    expect(await send('u', 2, { data: [btoa(UNAVAILABLE)] })).toEqual({ written: 1 });
    for (const [, [, , , expression, stored]] of entries)
      expect(await select(server, platform.table, expression)).toEqual([stored]);
    expect(await verify(platform)).toEqual({ matching: 1 });
  });
}

function currentCases() {
  test("a SQL step's arrays, maps and structs keep their types", async () => {
    const sql =
      "select id, array(data) as list, map(id, data) as pairs, named_struct('at', at, 'data', data) as record, named_struct('id', id) as document from orders";
    const columns =
      "id Int64, list Array(String), pairs Map(Int64, String), record Tuple(at DateTime64(6, 'UTC'), data String), document JSON";
    const platform = await openTable('chdb', 'id:long, data:binary, at:datetime', columns, { sql });
    const row = ['9007199254740993', 'AP8=', '2024-03-10 02:30:00.123456'];
    expect(await platform.put(['i', 1, ...row])).toEqual({ written: 1 });
    expect(
      await select(
        'chdb',
        platform.table,
        '(hex(list[1]), hex(pairs[id]), hex(record.data), record.at, document.id)',
      ),
    ).toEqual([`('00FF','00FF','00FF','${row[2]}',${row[0]})`]);
    const { sink } = await platform.preview(['u', 2, row[0], 'AP4=', row[2]]);
    expect(sink.changes).toMatchObject([
      {
        effect: 'update',
        before: { list: '["AP8="]', pairs: `{"${row[0]}":"AP8="}`, document: `{"id":${row[0]}}` },
      },
    ]);
  });

  test.each([
    ['Map(String, Int8)', '{"a":1,"b":2}', "map('b', 2, 'a', 1)", "map('b', 1, 'a', 2)"],
    ['Array(String)', '["a","b"]', "['a', 'b']", "['b', 'a']"],
    [
      'JSON',
      '{"b":[{"c":1.0}],"a":"x","n":null}',
      `'{"a":"x","b":[{"c":1}]}'`,
      `'{"a":"x","b":[{"c":"1"}]}'`,
    ],
    ['JSON', '{"a":9007199254740993}', `'{"a":9007199254740993}'`, `'{"a":9007199254740992}'`],
  ])('verify compares a %s like %s by its value', async (type, value, same, other) => {
    const platform = await openValue('chdb', type);
    await platform.put(['i', 1, '1', value], ['i', 1, '2', value]);
    for (const [id, literal] of [
      [1, same],
      [2, other],
    ])
      await servers.chdb.query(
        `insert into ${platform.table.name} select id, ${literal}, ums_id_, ums_ts_, 1 from ${platform.table.name} where id = ${id}`,
      );
    const { verification } = await platform.runJob({ verify: true });
    expect(verification.keys).toMatchObject({ matching: 1, differing: 1 });
    expect(verification.examples).toMatchObject([{ key: { id: '2' } }]);
  });

  test.each(['JSON', 'JSON(max_dynamic_paths=40, max_dynamic_types=5)'])(
    'plain values get the types in %s that the server would give them',
    async (type) => {
      const value = '{"a":1,"b":[1,2.5],"c":[],"d":[[1],[2]],"e":[1,"a"],"items":[{"parts":[{"name":"x"}]}]}';
      const { put, table } = await openValue('chdb', type);
      await put(['i', 1, '1', value]);
      await servers.chdb.query(`insert into ${table.name} values (2, '${value}', 1, '', 1)`);
      const [ours, theirs] = await select(
        'chdb',
        table,
        '(JSONAllPathsWithTypes(value), value.items[].parts[].name)',
      );
      expect(ours).toBe(theirs);
      expect(ours).toContain("[['x']]");
    },
  );

  test("another writer's JSON keeps its types as an unchanged value", async () => {
    const { write, table } = await openValue('chdb', 'JSON', { sources: DEBEZIUM });
    await servers.chdb.query(
      `insert into ${table.name} values (1, '{"a":"2024-03-10","b":"2024-03-10 02:30:00.5","c":1.0,"d":[null,{"e":[]}]}', 1, '', 1)`,
    );
    const stored = () => select('chdb', table, '(value, JSONAllPathsWithTypes(value))');
    const before = await stored();
    expect(await write(postgresEvent('u', 2, { id: 1, value: UNAVAILABLE }))).toEqual({ written: 1 });
    expect(await stored()).toEqual(before);
    expect(before[0]).toContain('DateTime64');
  });

  test('random JSON comes back equal, after a merge too', async () => {
    const { document } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.boolean(),
        fc.string({ unit: 'grapheme' }),
        fc.integer(),
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        fc.array(fc.option(tie('value')), { maxLength: 4 }),
        tie('document'),
      ),
      document: fc.dictionary(fc.constantFrom('a', 'b', '', 'a b', '订单', '"`\\'), tie('value'), {
        minKeys: 1,
        maxKeys: 4,
      }),
    }));
    const deep = `${'{"a":['.repeat(100)}1${']}'.repeat(100)}`;
    const texts = [deep, ...fc.sample(document, { seed: 1, numRuns: 200 }).map((own) => JSON.stringify(own))];
    const platform = await openValue('chdb', 'JSON');
    expect(await platform.put(...texts.map((text, id) => ['i', 1, String(id), text]))).toEqual({
      written: texts.length,
    });
    await servers.chdb.query(`optimize table ${platform.table.name} final`);
    const read = (text) => parse(text, null, Number);
    expect((await select('chdb', platform.table, 'value')).map(read)).toEqual(texts.map(read));
    expect(await verify(platform)).toEqual({ matching: texts.length });
  });

  test.each(['JSON(SKIP a)', 'Array(IPv4)'])('%s parks its rows', async (type) => {
    expect(await (await openValue('chdb', type)).put(['i', 1, '1', '{}'])).toEqual({ parked: 1 });
  });
}

export function nestedCases() {
  describe('nested columns on debian', () => {
    valueCases('debian', ARRAYS);
    arrayCases('debian');
  });
  describe('nested columns on chdb', () => {
    valueCases('chdb', [...ARRAYS, ...CURRENT_TYPES]);
    arrayCases('chdb');
    currentCases();
  });
}
