import { describe, expect, it } from 'vitest';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { TIME, ums } from '../support/messages.ts';
import { flowInto, openFlow, openStream } from '../support/stream.ts';

const named = (...changes) => ums('id:int, name:string', changes);

it('creates a table in which every type arrives exactly', async () => {
  const cells = [
    ['string', ' NULL ', 'text', ' NULL '],
    ['int', '-2147483648', 'integer', '-2147483648'],
    ['long', '9223372036854775807', 'bigint', '9223372036854775807'],
    ['float', '1.1', 'real', '1.1'],
    ['double', '-1.7976931348623157e308', 'double precision', '-1.7976931348623157e+308'],
    ['decimal', `${'9'.repeat(35)}.${'0'.repeat(29)}1`, 'numeric', `${'9'.repeat(35)}.${'0'.repeat(29)}1`],
    ['boolean', 'TRUE', 'boolean', 't'],
    ['binary', 'AFwi/w==', 'bytea', '\\x005c22ff'],
    ['date', '0001-01-01', 'date', '0001-01-01'],
    ['datetime', '9999-12-31 23:59:59.999999', 'timestamp without time zone', '9999-12-31 23:59:59.999999'],
    ['jsonobject', '{"n":9007199254740993}', 'jsonb', '{"n": 9007199254740993}'],
    ['jsonarray', '[2.50]', 'jsonb', '[2.50]'],
  ];
  const flow = await openFlow();
  const changes = [
    ['i', 1, 1, ...cells.map(([, text]) => text)],
    ['i', 2, 2, ...cells.map(() => null)],
  ];
  await flow.write(ums(`id:int, ${cells.map(([type]) => `a_${type}:${type}`)}`, changes));

  const [full, empty] = await flow.rows(`id, ${cells.map(([type]) => `pg_typeof(a_${type}), a_${type}`)}`);
  expect(full.slice(1)).toEqual(cells.flatMap((cell) => cell.slice(2)));
  expect(empty.slice(1)).toEqual(cells.flatMap((cell) => [cell[2], null]));
});

describe('a column of an existing table', () => {
  const write = async (type, text, columnType, options) => {
    const flow = await openFlow({ columns: `id int primary key, cell ${columnType}`, ...options });
    await flow.write(ums(`id:int, cell:${type}`, [['i', 1, 1, text]]));
    return {
      flow,
      stored: await flow.rows('cell'),
      reasons: (await flow.deadLetters()).map(({ reason }) => reason),
    };
  };

  it.each([
    ['decimal', '1.2300', 'numeric(5,2)', '1.23'],
    ['decimal', '5.00', 'smallint', '5'],
    ['decimal', '0.1', 'double precision', '0.1'],
    ['double', '0.30000000000000004', 'numeric(5,2)', '0.30'],
    ['boolean', 'true', 'int', '1'],
    ['string', '😀😀😀', 'varchar(3)', '😀😀😀'],
    ['string', 'ab', 'char(3)', 'ab '],
    ['string', 'a\\b', 'bytea', '\\x615c62'],
    ['string', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'uuid', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ['datetime', '2024-03-05 10:20:30.120', 'timestamp(3)', '2024-03-05 10:20:30.12'],
    ['date', '2024-03-05', 'timestamp', '2024-03-05 00:00:00'],
  ])('takes the %s %s as %s', async (type, text, columnType, expected) => {
    expect((await write(type, text, columnType)).stored).toEqual([[expected]]);
  });

  it.each([
    ['decimal', '1.239', 'numeric(5,2)', 'would round'],
    ['decimal', '1000', 'numeric(5,2)', 'too small'],
    ['decimal', '1.5', 'int', 'would round'],
    ['string', '1.239', 'numeric(5,2)', 'would round'],
    ['long', '9007199254740993', 'double precision', 'would round'],
    ['datetime', '2024-03-05 10:20:30.123456', 'timestamp(3)', 'would round'],
    ['datetime', '2024-03-05 10:20:30', 'date', 'would round'],
    ['string', 'abc ', 'varchar(3)', 'too short'],
    ['string', '{1.005}', 'numeric(5,2)[]', 'would round'],
    ['string', '10:00:00.7', 'time(0)', 'would round'],
    ['datetime', '2024-03-05 10:20:30', 'time', 'would round'],
    ['string', 'x'.repeat(64), 'name', 'too short'],
    ['string', 'now', 'timestamp', 'needs a date'],
    ['string', 'secret', 'uuid', 'cannot hold'],
    ['string', 'a\ud800', 'text', 'surrogate'],
    ['string', null, 'text not null', 'NOT NULL'],
  ])('refuses to alter the %s %j for %s', async (type, text, columnType, reason) => {
    const { stored, reasons } = await write(type, text, columnType);
    expect(stored).toEqual([]);
    expect(reasons).toEqual([expect.stringMatching(new RegExp(`Column "cell".*${reason}`))]);
  });

  it('rounds when told to', async () => {
    expect(
      (await write('decimal', '1.235', 'numeric(5,2)', { sink: { onRounding: 'round' } })).stored,
    ).toEqual([['1.24']]);
  });

  it('sees the length of a domain', async () => {
    const domain = uniqueName('code');
    await query(`create domain ${domain} as varchar(2)`);
    expect((await write('string', 'abc', domain)).reasons).toEqual([expect.stringContaining('too short')]);
  });

  it("stores an instant by the source's time zone", async () => {
    const sources = [{ namespace: 'kafka.local.shop.*', timeZone: '+08:00' }];
    const { flow } = await write('datetime', '2024-03-05 10:00:00.000001', 'timestamptz', { sources });
    expect(await flow.rows("cell at time zone 'UTC'")).toEqual([['2024-03-05 02:00:00.000001']]);
  });
});

describe('an existing table', () => {
  it('is matched ignoring case, and keeps its own columns and unversioned rows open to change', async () => {
    const [schema, table] = [uniqueName('Sales'), uniqueName('Orders')];
    await query(`
      create schema "${schema}";
      create table "${schema}"."${table}" ("ID" int primary key, "Name" text, note text default 'mine', ${SYSTEM_COLUMNS});
      insert into "${schema}"."${table}" values (1, 'loaded by hand', 'kept')`);
    const sink = { schema: schema.toLowerCase(), createTable: false };
    const stream = await openStream({ flows: [flowInto(table.toLowerCase(), { sink })] });

    await stream.send(named(['u', 1, 1, 'a'], ['i', 2, 2, 'b']));
    expect(await query(`select "Name", note from "${schema}"."${table}" order by 1`)).toEqual([
      ['a', 'kept'],
      ['b', 'mine'],
    ]);
  });

  it.each([
    [`id int, name text, ${SYSTEM_COLUMNS}`, 'create unique index'],
    ['id int primary key, name text', 'add "ums_id_" bigint'],
    ['id int primary key, name text, ums_id_ text, ums_ts_ timestamp, ums_active_ int', 'Make it bigint'],
    [`id int primary key, name text, owner text not null, ${SYSTEM_COLUMNS}`, 'does not produce it'],
  ])('(%s) parks good rows and names the fix', async (definition, fix) => {
    const flow = await openFlow();
    await query(`create table ${flow.name} (${definition})`);
    expect(await flow.write(named(['i', 1, 1, 'a']))).toEqual({ parked: 1 });
    expect((await flow.parked())[0].reason).toContain(fix);
  });

  it('parks only the row whose parent has not arrived', async () => {
    const parents = uniqueName();
    await query(`create table ${parents} (name text primary key); insert into ${parents} values ('a')`);
    const flow = await openFlow({
      columns: `id int primary key, name text references ${parents} initially deferred`,
    });
    expect(await flow.write(named(['i', 1, 1, 'a'], ['i', 2, 2, 'b']))).toEqual({ written: 1, parked: 1 });
  });

  it('settles two keys that only the table takes for one', async () => {
    const flow = await openFlow({ columns: 'id char(3) primary key, name text' });
    await flow.write(
      ums('id:string, name:string', [
        ['i', 2, 'a', 'newer'],
        ['i', 1, 'a ', 'older'],
      ]),
    );
    expect(await flow.rows('name')).toEqual([['newer']]);
  });

  it('does not let the key "007" overwrite 7', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text' });
    const message = ums('id:string, name:string', [
      ['i', 1, '7', 'seven'],
      ['i', 2, '007', 'other'],
    ]);
    expect(await flow.write(message)).toEqual({ written: 1, deadLettered: 1 });
  });

  it('lets a row take a unique value that an earlier change of the batch has freed', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text unique' });
    await flow.write(named(['i', 1, 1, 'a'], ['i', 2, 2, 'b']));
    expect(await flow.write(named(['u', 3, 2, 'c'], ['u', 4, 1, 'b']))).toEqual({ written: 2 });
  });

  it('parks rows that its own trigger fails on', async () => {
    const flow = await openFlow({ columns: 'id int primary key, name text' });
    await query(`
      create function ${flow.name}_fail() returns trigger language plpgsql as 'begin perform 1 / (new.id - 2); return new; end';
      create trigger fail before insert on ${flow.name} for each row execute function ${flow.name}_fail()`);
    expect(await flow.write(named(['i', 1, 1, 'a'], ['i', 2, 2, 'b']))).toEqual({ written: 1, parked: 1 });
    expect((await flow.parked())[0].detail).toContain('division by zero');
  });

  it.each([
    ['name text not null', { written: 1 }],
    ["name text not null check (name <> '')", { parked: 1 }],
  ])('with %s takes a bare delete of an unknown key as %j', async (column, counts) => {
    const flow = await openFlow({ columns: `id int primary key, ${column}` });
    expect(await flow.write(named(['d', 2, 1, null]))).toEqual(counts);
  });
});

it('refuses a name that Postgres would cut', async () => {
  const flow = await openFlow();
  expect(await flow.write(ums(`id:int, ${'长'.repeat(22)}:int`, [['i', 1, 1, 1]]))).toEqual({ parked: 1 });
  expect((await flow.parked())[0].reason).toContain('63 bytes');
});

describe('append', () => {
  it('adds every row, with deletes marked', async () => {
    const flow = await openFlow({ sink: { mode: 'insertOnly', keys: [] } });
    const counts = await flow.write(
      named(['i', 1, 1, 'a'], ['u', 2, 1, '\u0000'], ['b', 3, 1, 'a'], ['d', 4, 1, 'a']),
    );
    expect(counts).toEqual({ written: 3, deadLettered: 1 });
    expect(await flow.rows('ums_id_, ums_active_')).toEqual([
      ['1', '1'],
      ['3', '1'],
      ['4', '0'],
    ]);
  });

  it('finds the rows that break a constraint, and writes the others once', async () => {
    const flow = await openFlow({
      columns: 'id int check (id % 7 <> 0), name text',
      sink: { mode: 'append' },
    });
    const changes = Array.from({ length: 50 }, (_, id) => ['i', id, id, 'a']);
    expect(await flow.write(named(...changes))).toEqual({ written: 42, deadLettered: 8 });
    expect(await flow.rows('count(*), count(distinct id)')).toEqual([['42', '42']]);
  });

  it('needs no version or operation, unlike an upsert', async () => {
    const fields = [
      { name: 'ums_ts_', type: 'datetime' },
      { name: 'id', type: 'int' },
    ];
    const message = JSON.stringify({ schema: { fields }, payload: [{ tuple: [TIME, 1] }] });
    const [log, table] = [await openFlow({ sink: { mode: 'append' } }), await openFlow()];

    expect(await log.write(message)).toEqual({ written: 1 });
    expect(await table.write(message)).toEqual({ deadLettered: 1 });
    expect((await table.deadLetters())[0].reason).toContain('lacks "ums_id_"');
  });
});

it.each([
  ['a wider type', 'alter name type varchar(9)', 'too long', { written: 1 }],
  ['a narrower type', 'alter name type varchar(1)', 'bc', { deadLettered: 1 }],
  [
    'a new required column',
    'add extra int default 1 not null; alter table TABLE alter extra drop default',
    'b',
    { parked: 1 },
  ],
  ['a renamed column', 'rename name to other', 'b', { parked: 1 }],
  ['a dropped key', 'drop constraint own_key_TABLE', 'b', { parked: 1 }],
])('the next batch sees %s', async (_change, action, name, outcome) => {
  const table = uniqueName();
  await query(
    `create table ${table} (id int constraint own_key_${table} primary key, name varchar(3), ${SYSTEM_COLUMNS})`,
  );
  const { send } = await openStream({ flows: [flowInto(table)] });
  const write = async (message) => (await send(message)).orders;
  expect(await write(named(['i', 1, 1, 'a']))).toEqual({ written: 1 });
  await query(`alter table TABLE ${action}`.replaceAll('TABLE', table));
  expect(await write(named(['i', 2, 2, name]))).toEqual(outcome);
});
