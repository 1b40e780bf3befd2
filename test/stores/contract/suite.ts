import { describe, expect, test } from 'vitest';
import { testConnection } from '../../../shared/runners/preview/test-connection.ts';
import { Recovery } from '../../../shared/runners/recovery/recovery.ts';
import { eventOf } from '../../../shared/runners/stream/kafka-event.ts';
import { connectWith } from '../../../shared/stores/connections.ts';
import { findConnector } from '../../../shared/stores/registry.ts';
import { dms, maxwell, postgresEvent, UNAVAILABLE } from '../../support/changes.ts';
import { uniqueName } from '../../support/database.ts';
import { binlog, postgres } from '../../support/log-events.ts';
import { ORDERS, recordOf, ums } from '../../support/messages.ts';
import { SHOP } from '../../support/mirror.ts';
import { seededRandom } from '../../support/random.ts';
import { openFlow } from '../../support/stream.ts';
import { openStore } from './fixture.ts';
import { storeRate } from './rate.ts';
import { scanningTests } from './scanning.ts';

const FIELDS = 'id:long, name:string';
const BIG = 2n ** 53n;
const range = (count) => Array.from({ length: count }, (_, index) => index);

const TYPES = {
  string: ['string', ' "Quoted", \\ \'s\n订单 😀 '],
  emptyString: ['string', ''],
  int: ['int', '-2147483648'],
  long: ['long', '9223372036854775807'],
  float: ['float', '1.1'],
  double: ['double', '0.1234567890123456'],
  decimal: ['decimal', '-1234567890123456789012.123456789'],
  boolean: ['boolean', 'true'],
  binary: ['binary', 'AP+AAQ=='],
  date: ['date', '1969-12-31'],
  datetime: ['datetime', '2024-03-10 02:30:00.123456'],
  jsonobject: ['jsonobject', '{"a":9007199254740993}'],
  jsonarray: ['jsonarray', '[1,2]'],
};

const KEYS = {
  ambiguous: [
    ['a_b', 'c'],
    ['a', 'b_c'],
    ['a\\', '_b'],
    ['a', '\\_b'],
  ],
  case: [
    ['key', 'x'],
    ['KEY', 'x'],
  ],
  accent: [
    ['cafe', 'x'],
    ['café', 'x'],
    ['cafe\u0301', 'x'],
  ],
  trailingSpace: [
    ['a', 'x'],
    ['a ', 'x'],
  ],
  signs: [
    ["'; drop table t; --", '../?#%20&'],
    ['{"$ne":1}', '订单😀'],
  ],
  empty: [
    ['', 'x'],
    ['x', ''],
  ],
};

const NAMES = {
  reserved: 'select',
  space: 'unit price',
  quotes: 'a"b\'c`d',
  chinese: '数量',
  dot: 'a.b',
  dollar: '$a',
};

/** One suite for every store. `fixture.ts` says what `store` has to provide, and the connector's profile what applies. */
export function storeContract(title, store) {
  const { profile, lookupKeys } = findConnector(store.system);
  const [mode] = profile.converges ? ['upsert'] : profile.modes;
  const open = (options = {}) => openStore(store, { fields: FIELDS, mode, ...options });
  storeRate(title, store);
  describe(`the contract of ${title}`, () => {
    valueTests(store, open);
    faultTests(store, open);
    mirrorTests(store, mode);
    if (profile.converges) orderTests(open);
    if (profile.modes.includes('upsert')) viewTests(open);
    if (profile.converges && profile.readsBack) readBackTests(open);
    if (profile.converges && profile.readsBack) scanningTests(profile, open);
    if (profile.modes.includes('append')) appendTests(profile, open);
    if (profile.modes.includes('append')) alertTests(open);
    if (lookupKeys) lookupTests(store, open);
  });
}

/** A store may refuse what it cannot hold, but never alter it. */
function expectRefusal({ deadLettered = 0, parked = 0 }) {
  expect(deadLettered + parked).toBeGreaterThan(0);
}

function mirrorTests(store, mode) {
  test('a mirror keeps the rows of two tables apart', async () => {
    const [name, other] = [uniqueName(), uniqueName()];
    const database = typeof store.database === 'function' ? store.database(name) : store.database;
    const sink = { namespace: `${store.system}.store.${database}.*`, keys: [], mode, ...store.sink };
    const sources = [{ namespace: SHOP, format: 'maxwell' }];
    const { send, table } = await openStore(store, {
      fields: FIELDS,
      name,
      mode,
      sources,
      source: SHOP,
      sink,
    });
    // Where part 3 is the whole of an address, the tables have an index each, or share a topic.
    const placeOf = (own) => {
      const namespace = findConnector(store.system).tableNamespace?.({ database }, own);
      return { ...table, name: namespace?.database ?? (database === name ? name : own) };
    };
    if (placeOf(other).name === other) await store.prepare?.(placeOf(other));
    const row = (own) => maxwell('insert', { id: 1, name: own }, { table: own, primary_key_columns: ['id'] });
    const { report } = await send(row(name), row(other));
    expect(report.flows.filter((own) => own.table).map(({ counts }) => counts.written)).toEqual([1, 1]);
    for (const own of [name, other]) {
      const sharing = [name, other].filter((one) => placeOf(one).name === placeOf(own).name);
      expect((await store.read(placeOf(own))).map((stored) => stored.name).sort()).toEqual(sharing.sort());
    }
  });
}

function valueTests({ limits = {} }, open) {
  test('every type arrives exactly, and so does a null', async () => {
    const types = Object.entries(TYPES).filter(([name]) => !limits.types?.includes(name));
    const columns = types.map(([name]) => `c_${name.toLowerCase()}`);
    const { put, read } = await open({
      fields: `id:long, ${types.map(([, [type]], index) => `${columns[index]}:${type}`).join(', ')}`,
    });
    const [values, nulls] = [types.map(([, [, text]]) => text), types.map(() => null)];
    expect(await put(['i', 1, '1', ...values], ['i', 2, '2', ...nulls])).toEqual({ written: 2 });
    expect(await read('id', ...columns)).toEqual([
      ['1', ...values],
      ['2', ...nulls],
    ]);
  });

  test.each(limits.types ?? [])('a value like %s is refused', async (name) => {
    const [type, text] = TYPES[name];
    expectRefusal(await (await open({ fields: `id:long, value:${type}` })).put(['i', 1, '1', text]));
  });

  test.each(Object.entries(KEYS))('keys stay apart: %s', async (kind, keys) => {
    const { put, read } = await open({ fields: 'a:string, b:string', keys: ['a', 'b'] });
    const outcomes = [];
    for (const [index, key] of keys.entries()) outcomes.push(await put(['i', index + 1, ...key]));
    if (limits.keys?.includes(kind)) return expectRefusal(Object.assign({}, ...outcomes));
    expect(new Set((await read('a', 'b')).map(String))).toEqual(new Set(keys.map(String)));
  });

  test('names may be awkward', async () => {
    const names = Object.entries(NAMES).flatMap(([kind, name]) => (limits.names?.includes(kind) ? [] : name));
    const { put, read } = await open({
      fields: `id:long, ${names.map((name) => `${name}:string`).join(', ')}`,
    });
    expect(await put(['i', 1, '1', ...names])).toEqual({ written: 1 });
    expect(await read(...names)).toEqual([names]);
  });

  test.each(limits.names ?? [])('a name with a %s is refused', async (kind) => {
    expectRefusal(await (await open({ fields: `id:long, ${NAMES[kind]}:string` })).put(['i', 1, '1', 'x']));
  });

  test('1,000 rows of 70 columns need no tuning', async () => {
    const columns = range(69).map((index) => `c${index}`);
    const { put, read } = await open({
      fields: `id:long, ${columns.map((name) => `${name}:int`).join(', ')}`,
    });
    expect(await put(...range(1000).map((id) => ['i', id + 1, String(id), ...range(69)]))).toEqual({
      written: 1000,
    });
    expect(await read('c68')).toEqual(range(1000).map(() => ['68']));
  });
}

function faultTests(store, open) {
  test('one bad row is a dead letter, and its neighbours land', async () => {
    const { fields, good, bad, prepare } = store.refused;
    const { put, read, deadLetters } = await open({ fields: `id:long, ${fields}`, prepare });
    expect(await put(['i', 1, '1', good], ['i', 2, '2', bad], ['i', 3, '3', good])).toEqual({
      written: 2,
      deadLettered: 1,
    });
    expect(await read('id')).toEqual([['1'], ['3']]);
    expect(await deadLetters()).toHaveLength(1);
  });

  test('an outage parks good rows, logs none of their values, and they land afterwards', async () => {
    const { put, read, network, drain, logs, clock } = await open();
    await put(['i', 1, '1', 'before']);
    network.goDown();
    expect(await put(['i', 2, '2', 'private'])).toEqual({ parked: 1 });
    expect(JSON.stringify(logs)).not.toContain('private');
    network.isDown = false;
    clock.nowMs += 600_000;
    expect(await drain()).toEqual({ written: 1 });
    expect(await read('name')).toEqual([['before'], ['private']]);
  });

  test('a connection that went stale costs no row a delay', async () => {
    const { put, network } = await open();
    await put(['i', 1, '1', 'a']);
    network.forget();
    expect(await put(['i', 2, '2', 'b'])).toEqual({ written: 1 });
  });

  test('connections are few, however many Flows use them', async () => {
    const { message, handler, network, publish, manifest, instance } = await open();
    const { flows } = manifest();
    await publish({
      instances: [instance],
      flows: range(12).map((index) => ({ ...flows[0], name: `f${index}` })),
    });
    const report = await handler(
      eventOf([recordOf(message(...range(50).map((id) => ['i', 1, String(id), 'a'])))]),
    );
    expect(report.flows.map(({ counts }) => counts.written + counts.stale)).toEqual(range(12).map(() => 50));
    expect(network.mostOpen).toBeLessThanOrEqual(store.maxConnections);
  });

  test('its connection can be tested', async () => {
    const { instance, address, network, put } = await open();
    await put(['i', 1, '1', 'a']);
    const connect = connectWith({ secrets: { read: async (name) => store.secrets?.[name] } });
    const attempt = () => testConnection(instance, address.split('.')[2], connect, Date.now() + 20_000);
    expect(await attempt()).toMatchObject({ ok: true });
    network.goDown();
    expect(await attempt()).toMatchObject({ ok: false });
  });
}

function orderTests(open) {
  test.each([1, 2])('any order and any duplication converge (seed %i)', async (seed) => {
    const random = seededRandom(seed);
    const changes = range(60).map((index) => [
      random.pick(['i', 'u', 'u', 'd']),
      index + 1,
      String(random.below(8)),
      random.pick([null, `v${index}`]),
    ]);
    const { put, read } = await open();
    const arrivals = random.shuffle([...changes, ...changes.filter(() => random.below(3) === 0)]);
    while (arrivals.length > 0) await put(...arrivals.splice(0, 1 + random.below(12)));
    const last = new Map(
      changes.map(([operation, version, id, name]) => [
        id,
        [id, name, String(version), operation === 'd' ? '0' : '1'],
      ]),
    );
    expect(await read('id', 'name', 'ums_id_', 'ums_active_')).toEqual([...last.values()].sort());
  });

  test('a delete stays deleted, even with only its key and before its row', async () => {
    const { put, read } = await open();
    await put(['i', 1, '1', 'a']);
    await put(['d', 3, '1', null], ['d', 3, '2', null]);
    await put(['u', 2, '1', 'late'], ['i', 1, '2', 'late']);
    expect(await read('id', 'ums_id_', 'ums_active_')).toEqual([
      ['1', '3', '0'],
      ['2', '3', '0'],
    ]);
    await put(['i', 4, '2', 'again']);
    expect(await read('id', 'name', 'ums_active_')).toEqual([
      ['1', 'a', '0'],
      ['2', 'again', '1'],
    ]);
  });

  test.each([
    [9n, 10n],
    [BIG, BIG + 1n],
    [2n ** 63n - 2n, 2n ** 63n - 1n],
    [0n, 1n],
  ])('version %s loses to %s', async (older, newer) => {
    const { put, read } = await open();
    await put(['i', older, '1', 'older'], ['i', newer, '2', 'newer']);
    expect(await put(['u', newer, '1', 'newer'], ['u', older, '2', 'older'])).toEqual({
      written: 1,
      stale: 1,
    });
    expect(await put(['u', newer, '1', 'equal'])).toEqual({ stale: 1 });
    expect(await read('name', 'ums_id_')).toEqual(range(2).map(() => ['newer', String(newer)]));
  });

  test('concurrent writers leave the highest versions', async () => {
    const { message, newHandler, read, put } = await open();
    await put(['i', 0, '0', 'first']);
    const write = async (writer) => {
      const handler = newHandler();
      for (const round of range(4)) {
        const version = 1 + round * 3 + writer;
        const changes = range(40).map((id) => [
          'u',
          version,
          String(writer % 2 ? 39 - id : id),
          `v${version}`,
        ]);
        const { flows } = await handler(eventOf([recordOf(message(...changes), version)]));
        expect(flows.find(({ flow }) => flow === 'orders').counts).toMatchObject({
          parked: 0,
          deadLettered: 0,
        });
      }
    };
    await Promise.all(range(3).map(write));
    expect(await read('name', 'ums_id_')).toEqual(range(40).map(() => ['v12', '12']));
  });

  test('a column may appear in the middle of a batch', async () => {
    const { write, read, put, table } = await open();
    await put(['i', 1, '1', 'a']);
    const wider = ums(`${FIELDS}, qty:int`, [['i', 3, '3', 'c', 7]]);
    expect(await write(ums(FIELDS, [['i', 2, '2', 'b']]), wider)).toEqual({ written: 2 });
    table.fields.push({ name: 'qty', type: 'int' });
    expect(await read('id', 'qty')).toEqual([
      ['1', null],
      ['2', null],
      ['3', '7'],
    ]);
  });

  test('only a repair overwrites an equal version', async () => {
    const { put, read, runJob } = await open();
    await put(['i', 1, '1', 'a']);
    const steps = [{ sql: 'select id, upper(name) as name from orders' }];
    expect((await runJob({ steps })).outcomes).toEqual({ stale: 1 });
    expect((await runJob({ steps, repair: true })).outcomes).toEqual({ written: 1 });
    expect(await read('name')).toEqual([['A']]);
  });
}

function viewTests(open) {
  test("a view's answer arrives, and follows its rows and an edit", async () => {
    const sql = 'select id % 3 as id, max(name) as name from orders group by id % 3';
    const inputs = { orders: { source: ORDERS, keys: ['id'] } };
    const { message, send, read, edit, ports } = await open({
      mode: 'upsert',
      inputs,
      sql,
      state: 'postgresql.dw.postgres',
    });
    // A sink that compares no versions has every row that it was sent.
    const answer = async () => {
      const rows = await read('ums_id_', 'id', 'name', 'ums_active_');
      const newest = new Map(rows.map(([, id, name, isLive]) => [id, isLive === '1' ? name : null]));
      return Object.fromEntries(newest);
    };
    await send(message(['i', 1, '1', 'a'], ['i', 1, '4', 'b'], ['i', 1, '2', 'c'], ['i', 1, '3', 'd']));
    await send(message(['d', 2, '4', null], ['d', 2, '2', null]));
    expect(await answer()).toEqual({ 0: 'd', 1: 'a', 2: null });
    await edit({ sql: 'select id, upper(name) as name from orders' });
    await new Recovery(ports).keepViews();
    expect(await answer()).toEqual({ 0: null, 1: 'A', 2: null, 3: 'D' });
  });
}

function alertTests(open) {
  test('an alert arrives once, after an outage and whatever becomes of its row', async () => {
    const { message, send, read, network, newPorts, table } = await open({
      mode: 'append',
      inputs: { orders: { source: ORDERS, keys: ['id'] } },
      sql: "select id, name from orders where name <> 'fine'",
      state: 'postgresql.dw.postgres',
      alert: {},
    });
    // Each pass then reads the state, which must not be taken for down because the sink is.
    const pass = async (ports = newPorts()) => {
      const recovery = new Recovery(ports);
      await recovery.keepViews();
      expect(await (await recovery.flows()).get(`shop/${table.name}`).errorRows(ports, '', 1)).toEqual([]);
    };
    await send(message(['i', 1, '1', 'a'], ['i', 1, '2', 'fine'], ['i', 1, '3', 'c']));
    await pass();
    await send(message(['u', 2, '1', 'fine'], ['u', 2, '2', 'b'], ['u', 2, '3', 'other']));
    await send(message(['u', 3, '1', 'again']));
    network.goDown();
    await pass();
    network.isDown = false;
    await pass();
    await pass();
    expect(await read('id', 'name')).toEqual([
      ['1', 'a'],
      ['2', 'b'],
      ['3', 'c'],
    ]);
  });
}

function readBackTests(open) {
  test('a preview reads rows back, and changes none', async () => {
    const { put, read, preview } = await open();
    await put(['i', 5, '1', 'a'], ['i', 5, '2', 'b']);
    const { sink, errors } = await preview(['u', 6, '1', 'new'], ['u', 4, '2', 'old'], ['i', 6, '3', 'c']);
    expect(errors).toEqual([]);
    expect(sink.changes.map(({ effect, before }) => [effect, before?.name])).toEqual([
      ['update', 'a'],
      ['stale', 'b'],
      ['insert', undefined],
    ]);
    expect(await read('name')).toEqual([['a'], ['b']]);
  });

  test('verify finds every type equal, and what differs or is missing', async () => {
    const { put, runJob } = await open({
      fields:
        'id:long, price:decimal, at:datetime, ratio:double, small:float, data:binary, day:date, ok:boolean',
    });
    const values = ['1.50', '2024-03-10 02:30:00.123456', '0.1', '1.1', 'AP8=', '2024-03-10', 'true'];
    await put(
      ['i', BIG + 1n, '1', ...values],
      ['i', 2, '2', ...values.map(() => null)],
      ['d', 3, '3', ...values],
    );
    const findings = async (sql) => (await runJob({ verify: true, steps: [{ sql }] })).verification.keys;
    expect(await findings('select * from orders')).toMatchObject({ matching: 3 });
    expect(await findings('select * except (price), price + 1 as price from orders')).toMatchObject({
      matching: 2,
      differing: 1,
    });
    expect(await findings('select * except (id), id + 10 as id from orders')).toMatchObject({ missing: 2 });
  });

  test('an update keeps the value that it leaves unchanged, and a left-out null clears one', async () => {
    const sources = (format) => [{ namespace: 'kafka.local.shop.orders', format, columns: { id: 'long' } }];
    const { write, read, edit } = await open({
      fields: `${FIELDS}, note:string`,
      sources: sources('debezium'),
    });
    await write(postgresEvent('c', 0, { id: 1, name: 'long', note: 'a' }));
    const partial = (id) => postgresEvent('u', 1, { id, name: UNAVAILABLE, note: 'b' });
    expect(await write(partial(1), partial(2))).toEqual({ written: 1, deadLettered: 1 });
    expect(await read('name', 'note')).toEqual([['long', 'b']]);
    await edit({}, { sources: sources('dms') });
    await write(dms('update', { id: 1, name: 'short' }));
    expect(await read('name', 'note')).toEqual([['short', null]]);
  });

  const sources = [{ namespace: ORDERS, format: 'debezium', columns: { id: 'long' } }];

  test('a delete that has only its key may be the first change, and no column is lacking for it', async () => {
    const { write, read, ports } = await open({ sources });
    await write(postgres('d', 200, { id: 1 }));
    const rows = [1, 2].map((id) => postgres('c', 100 + id, { id, name: 'a' }));
    expect(await write(...rows)).not.toHaveProperty('parked');
    await new Recovery(ports).retryNow('shop', 'orders', Number.POSITIVE_INFINITY);
    expect(await read('id', 'ums_active_')).toEqual([
      ['1', '0'],
      ['2', '1'],
    ]);
    expect(await read('name')).toContainEqual(['a']);
  });

  test('a later snapshot overwrites a row, and no replay of what came before it does', async () => {
    const { write, read, runJob } = await open({ sources });
    const snapshot = (name, at) => postgres('r', 900, { id: 1, name }, { at, snapshot: 'true' });
    const history = [
      snapshot('a', 0.25),
      postgres('u', 100, { id: 1, name: 'b' }, { at: 60.25 }),
      snapshot('c', 120.25),
    ];
    for (const change of history) expect(await write(change)).toEqual({ written: 1 });
    for (const change of history) expect(await write(change)).toEqual({ stale: 1 });
    await runJob({ repair: true, to: '2026-03-01 09:01:30' });
    expect(await read('name', 'ums_id_')).toEqual([['c', '100']]);
  });

  test("a key change's insert outranks its delete, and an id that goes backwards is parked", async () => {
    const { write, read } = await open({ sources });
    await write(binlog('c', [7, 100], { id: 1, name: 'a' }), binlog('d', [7, 200], { id: 1, name: 'a' }));
    expect(await write(binlog('c', [7, 200], { id: 1, name: 'b' }))).toEqual({ written: 1 });
    expect(await write(binlog('u', [1, 4], { id: 1, name: 'c' }, { at: 60 }))).toEqual({ parked: 1 });
    expect(await read('name', 'ums_active_')).toEqual([['b', '1']]);
  });

  test('a minimal row image keeps the columns that it leaves out', async () => {
    const { write, read } = await open({
      fields: `${FIELDS}, note:string`,
      sources: [{ ...sources[0], format: 'maxwell', partialUpdates: true }],
    });
    await write(maxwell('insert', { id: 1, name: 'a', note: 'a' }), maxwell('update', { id: 1, note: 'b' }));
    expect(await read('name', 'note')).toEqual([['a', 'b']]);
  });
}

function appendTests({ appends }, open) {
  test(`an append keeps every change, ${appends}`, async () => {
    const { message, handler, read, runJob } = await open({ mode: 'append' });
    const event = eventOf([recordOf(message(['i', 1, '1', 'a'], ['u', 2, '1', 'b'], ['d', 3, '1', 'b']))]);
    const rows = [
      ['1', '1'],
      ['2', '1'],
      ['3', '0'],
    ];
    await handler(event);
    expect(await read('ums_id_', 'ums_active_')).toEqual(rows);
    if (appends !== 'exactlyOnce') return;
    await handler(event);
    await runJob({});
    expect(await read('ums_id_', 'ums_active_')).toEqual(rows);
  });
}

function lookupTests(store, open) {
  async function lookUp(filled, fields, pairs, rows) {
    const lookup = { from: filled.address, sql: store.lookup(filled.table, pairs) };
    const found = [];
    const modules = { collect: { write: async (written) => void found.push(...written) } };
    const sink = { namespace: `custom.collect.a.${uniqueName()}`, mode: 'append', keys: [] };
    const flow = await openFlow({
      instances: [filled.instance],
      modules,
      steps: [{ lookup }],
      sink,
      ports: { secrets: store.secrets },
    });
    return {
      counts: await flow.write(
        ums(
          fields,
          rows.map((row) => ['i', 1, ...row]),
        ),
      ),
      found,
    };
  }

  test('a lookup finds exact keys, and a miss is null', async () => {
    const filled = await open();
    await filled.put(['i', 1, String(BIG), 'even'], ['i', 1, String(BIG + 1n), 'odd']);
    const { found } = await lookUp(
      filled,
      'wanted:long',
      [['id', 'wanted']],
      [[String(BIG + 1n)], ['7'], [null], [String(BIG)]],
    );
    expect(found.map((row) => [row.found, row.name])).toEqual([
      [BIG + 1n, 'odd'],
      [null, null],
      [null, null],
      [BIG, 'even'],
    ]);
  });

  test("a lookup's keys are data, however they are spelt", async () => {
    const keys = [...KEYS.ambiguous, ...KEYS.signs];
    const filled = await open({ fields: `a:string, b:string, ${FIELDS}`, keys: ['a', 'b'] });
    await filled.put(...keys.map((key, index) => ['i', 1, ...key, String(index), `n${index}`]));
    const { found } = await lookUp(
      filled,
      'x:string, y:string',
      [
        ['a', 'x'],
        ['b', 'y'],
      ],
      [...keys, ["' or ''='", '*']],
    );
    expect(found.map(({ name }) => name)).toEqual([...keys.map((_, index) => `n${index}`), null]);
  });

  test('a lookup takes more keys than one request can', async () => {
    const filled = await open();
    await filled.put(['i', 1, '2499', 'last']);
    const { found } = await lookUp(
      filled,
      'wanted:long',
      [['id', 'wanted']],
      range(2500).map((id) => [String(id)]),
    );
    expect(found.flatMap(({ name }) => name ?? [])).toEqual(['last']);
  });

  test('a lookup that fails parks its rows, and is no miss', async () => {
    const filled = await open();
    await filled.put(['i', 1, '1', 'a']);
    const attempt = async () => (await lookUp(filled, 'wanted:long', [['id', 'wanted']], [['1']])).counts;
    expect(await attempt()).toEqual({ written: 1 });
    filled.network.goDown();
    expect(await attempt()).toEqual({ parked: 1 });
  });
}
