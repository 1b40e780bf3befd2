import { describe, expect, it, vi } from 'vitest';
import { pastedRecords } from '../../shared/runners/preview/messages.ts';
import { preview } from '../../shared/runners/preview/preview.ts';
import { previewSchema } from '../../shared/runners/preview/schema.ts';
import { query, uniqueName } from '../support/database.ts';
import { TIME, ums } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';
import { seededRandom } from '../support/random.ts';
import { checkedCounts, definitionsOf, flowInto, openFlow } from '../support/stream.ts';

/** A live Flow, and previews of it or of a draft that differs from it. */
async function open(settings = {}) {
  const { columns: _columns, modules, instances, ...flow } = settings;
  const live = await openFlow(settings);
  const ports = live.newPorts();
  const [definition] = await definitionsOf({ modules, instances, flows: [flowInto(live.name, flow)] });
  const look = async (messages, { draft = {}, deadlineMs, ...options } = {}) => {
    const drafted = { ...definition, flow: { ...definition.flow, ...draft } };
    const records = pastedRecords(messages, drafted);
    const wanted = { withSink: true, maxRows: 100, ...options };
    return previewSchema.parse(await preview(drafted, records, { ...ports, deadlineMs }, wanted));
  };
  return { ...live, look };
}

const orders = (...changes) => ums('id:int, note:string', changes);
const effects = ({ sink }) => Object.fromEntries(sink.changes.map(({ key, effect }) => [key.id, effect]));

describe('steps', () => {
  it("shows the source's rows and each step's, exactly", async () => {
    const tiers = uniqueName();
    await query(`create table ${tiers} as select 9007199254740993 as customer, 'gold' as tier`);
    const sql = `select customer, tier from ${tiers} where (customer) in (\${id})`;
    const flow = await open({
      steps: [
        { sql: 'select id, price * 3 as amount from orders where price > 0' },
        { lookup: { from: 'postgresql.dw.postgres', join: 'left', sql } },
      ],
    });
    const rows = [
      ['i', 1, '9007199254740993', '0.10'],
      ['i', 2, '2', '0'],
      ['i', 3, '3', '1'],
    ];
    const result = await flow.look([ums('id:long, price:decimal', rows)], { maxRows: 2 });

    expect(result.source).toMatchObject([
      { total: 3, rows: [['1', TIME, 'i', '9007199254740993', '0.10'], expect.anything()] },
    ]);
    expect(result.steps.map(({ kind }) => kind)).toEqual(['sql', 'lookup']);
    expect(result.steps[0].tables[0].columns[0]).toEqual({ name: 'id', type: 'long' });
    expect(result.steps[0].tables[0].rows[0][1]).toBe('0.30');
    expect(result.steps[1].tables[0].rows.map((row) => row.at(-1))).toEqual(['gold', null]);
    expect(checkedCounts(result.counts)).toEqual({ written: 2, filtered: 1 });
  });

  it('places a wrong name, and still shows the steps before it', async () => {
    const flow = await open();
    const steps = [{ sql: 'select id from orders' }, { sql: 'select id,\n  nope from orders' }];
    const result = await flow.look([orders(['i', 1, 7, 'a'])], { draft: { steps } });

    expect(result.errors).toMatchObject([{ code: 'INVALID_FLOW', step: 2, line: 2, column: 3 }]);
    expect(result.steps.map(({ tables }) => tables[0]?.rows)).toEqual([[['7', '1', TIME, 'i']], undefined]);
    expect(checkedCounts(result.counts)).toEqual({ parked: 1 });
  });

  it('places a syntax error without any message', async () => {
    const result = await (await open()).look([], {
      draft: { steps: [{ sql: 'select id\nfrom orders where )' }] },
    });
    expect(result.errors).toMatchObject([{ step: 1, line: 2 }]);
  });

  it('lists dead letters and unmatched messages, even of a paused Flow', async () => {
    const other = { key: 'data_increment_data.kafka.local.shop.other', value: orders(['i', 1, 1, 'a']) };
    const result = await (await open({ paused: true })).look([
      other,
      '{"op":',
      orders(['i', 1, 1, 'a'], ['i', 2, null, 'b']),
    ]);

    expect(result.unmatched).toEqual([
      { address: 'data_increment_data.kafka.local.shop.other.*.*.*', rows: 1 },
    ]);
    expect(result.deadLetters).toMatchObject([{ message: 1 }, { message: 2, rows: [1], code: 'NULL_KEY' }]);
    expect(checkedCounts(result.counts)).toEqual({ written: 1, deadLettered: 2 });
  });

  it('stops before a sink that does not exist yet', async () => {
    const sink = { namespace: 'postgresql.unknown.db.t', mode: 'append', keys: [] };
    const result = await (await open()).look([orders(['i', 1, 1, 'a'])], {
      draft: { sink },
      withSink: false,
    });
    expect(result).toMatchObject({ sink: null, errors: [], counts: { written: 1 } });
  });

  it('says when it ran out of time', async () => {
    const result = await (await open()).look([orders(['i', 1, 1, 'a'])], { deadlineMs: Date.now() - 1 });
    expect(result.errors).toMatchObject([{ code: 'DEADLINE' }]);
  });
});

describe('the sink', () => {
  it('tells each effect, and leaves the table as it was', async () => {
    const flow = await open();
    await flow.write(orders(...[1, 2, 3, 4].map((id) => ['i', 5, id, 'old']), ['d', 5, 6, 'old']));
    const before = await flow.rows('*');
    const result = await flow.look([
      orders(
        ['u', 6, 1, 'new'],
        ['d', 6, 2, null],
        ['u', 4, 3, 'new'],
        ['i', 5, 4, 'old'],
        ['i', 1, 5, 'new'],
        ['i', 6, 6, 'new'],
      ),
    ]);

    expect(effects(result)).toEqual({
      1: 'update',
      2: 'delete',
      3: 'stale',
      4: 'unchanged',
      5: 'insert',
      6: 'insert',
    });
    expect(result.sink.changes[0]).toEqual({
      effect: 'update',
      key: { id: '1' },
      before: { id: '1', note: 'old', ums_id_: '5', ums_ts_: TIME, ums_active_: '1' },
      after: { id: '1', note: 'new', ums_id_: '6', ums_ts_: TIME, ums_op_: 'u' },
      changed: ['note', 'ums_id_'],
    });
    expect(result.sink.createTable).toBeNull();
    expect(await flow.rows('*')).toEqual(before);
  });

  it('spells stored values as it spells new ones', async () => {
    const flow = await open({
      columns: 'id int primary key, paid timestamptz, scan bytea, amount numeric, ok boolean',
    });
    const values = [1, '2024-03-05 10:20:30.000001', 'AAE=', '12345678901234567890.10', true];
    const message = (version) =>
      ums('id:int, paid:datetime, scan:binary, amount:decimal, ok:boolean', [['u', version, ...values]]);
    await flow.write(message(1));
    const [{ before, after }] = (await flow.look([message(2)])).sink.changes;
    for (const row of [before, after])
      expect([row.id, row.paid, row.scan, row.amount, row.ok]).toEqual(values.map(String));
  });

  it.each(['upsert', 'append'])('creates no table, ledger or object for an %s', async (mode) => {
    const schema = uniqueName('s');
    const flow = await open({ sink: { mode, schema } });
    const result = await flow.look([orders(['i', 1, 1, 'a'], ['i', 2, 2, 'nul\0']), 'broken']);

    expect(result.sink.totals.insert).toBe(1);
    expect(checkedCounts(result.counts)).toEqual({ written: 1, deadLettered: 2 });
    expect(await query(`select to_regnamespace('${schema}')`)).toEqual([[null]]);
    expect(await keysUnder(flow.objects, 'dead-letters/')).toEqual([]);

    await query(`create schema ${schema}; ${result.sink.createTable}`);
    expect((await flow.look([orders(['i', 1, 1, 'a'])])).sink).toMatchObject({
      createTable: null,
      totals: { insert: 1 },
    });
    expect(
      await query(`select count(*), to_regclass('${schema}.wormhole_positions') from ${schema}.${flow.name}`),
    ).toEqual([['0', null]]);
    expect(await flow.write(orders(['i', 1, 1, 'a']))).toEqual({ written: 1 });
  });

  it('does not call a custom sink', async () => {
    const write = vi.fn();
    const flow = await open({ modules: { audit: { write } }, sink: { namespace: 'custom.audit.db.log' } });
    expect(effects(await flow.look([orders(['i', 1, 1, 'a'])]))).toEqual({ 1: 'send' });
    expect(write).not.toHaveBeenCalled();
  });

  it('reports a table that does not fit', async () => {
    const result = await (await open({ columns: 'id int primary key' })).look([orders(['i', 1, 1, 'a'])]);
    expect(result.errors).toMatchObject([
      { code: 'MISSING_COLUMN', message: expect.stringContaining('add "note" text') },
    ]);
  });

  it('appends none of a source row if a part of it is refused', async () => {
    const flow = await open({
      columns: 'id int, part uuid',
      sql: "select id, explode(split(note, ',')) as part from orders",
      sink: { mode: 'append' },
    });
    const uuid = '00000000-0000-0000-0000-000000000001';
    const messages = [orders(['i', 1, 1, `${uuid},nonsense`], ['i', 2, 2, uuid])];
    const result = await flow.look(messages);

    expect(effects(result)).toEqual({ 2: 'insert' });
    expect(result.steps[0].tables[0].total).toBe(3);
    expect(checkedCounts(result.counts)).toEqual(await flow.write(...messages));
  });

  it.each([1, 2, 3])('foretells what the real run then does (seed %i)', async (seed) => {
    const random = seededRandom(seed);
    const flow = await open({ columns: 'id int primary key, note varchar(3) not null' });
    const state = async () =>
      Object.fromEntries((await flow.rows('id, ums_id_, ums_active_')).map(([id, ...rest]) => [id, rest]));
    for (let round = 0; round < 8; round++) {
      const change = () => [
        random.pick(['u', 'u', 'd']),
        round * 2 + random.below(6),
        random.below(5),
        random.pick(['a', 'b', 'long', null]),
      ];
      const messages = [orders(...Array.from({ length: 10 }, change))];
      const expected = await state();
      const { counts, sink } = await flow.look(messages);
      for (const { effect, after } of sink.changes)
        if (!['stale', 'unchanged'].includes(effect))
          expected[after.id] = [after.ums_id_, effect === 'delete' ? '0' : '1'];

      expect(checkedCounts(counts)).toEqual(await flow.write(...messages));
      expect(await state()).toEqual(expected);
    }
  });
});
