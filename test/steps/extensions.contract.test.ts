import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { Decimal } from '../../shared/index.ts';
import { save, wormhole } from '../support/cli.ts';
import { query } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { openFlow } from '../support/stream.ts';

const named = (...changes) => ums('id:int, name:string', changes);
const withStep = (step, flow) => openFlow({ modules: { mine: step }, steps: [{ custom: 'mine' }], ...flow });

it('the example of SQL, lookup, UDFs, custom step and custom sink runs through wormhole run', async () => {
  const folder = temporaryFolder();
  cpSync(packagePath('examples/enrich'), folder, { recursive: true });
  const text = (name) => readFileSync(join(folder, name), 'utf8');
  const manifest = text('wormhole.yaml')
    .replace('postgres://postgres@localhost:5432', inject('postgresUrl'))
    .replace('.wormhole/audit', folder);
  await query(text('customers.sql'));

  const { status, stdout, stderr } = await wormhole([
    'run',
    save(folder, 'wormhole.yaml', manifest),
    '--input',
    join(folder, 'orders.jsonl'),
    '--data',
    folder,
    '--json',
  ]);

  expect(stderr).toContain('from 1 to 24 months');
  expect([status, JSON.parse(stdout).flows]).toMatchObject([
    1,
    { 'payment-plans': { written: 2, filtered: 1, deadLettered: 1 }, audit: { written: 4 } },
  ]);
  expect(
    await query('select id, instalment, tier, product, total, due from payment_plans order by 1, 2'),
  ).toEqual([
    ['1', '1', 'gold', 'creme-brulee-set', '100.00', '33.33'],
    ['1', '2', 'gold', 'creme-brulee-set', '100.00', '33.33'],
    ['1', '3', 'gold', 'creme-brulee-set', '100.00', '33.34'],
    ['2', '1', null, 'desk-lamp', '19.99', '19.99'],
  ]);
  expect(text('orders.log').split('\n')).toHaveLength(5);
});

describe('a custom step', () => {
  it('replaces a column, filters by not emitting, and is bypassed by a bare delete', async () => {
    const run = async (rows, { emit }) => {
      for (const row of rows)
        if (row.name.length > 1) emit(row, { name: new Decimal(BigInt(row.name.length), 1) });
    };
    const flow = await withStep({ adds: 'name decimal', run });
    expect(await flow.write(named(['i', 1, 1, 'Ann'], ['i', 2, 2, 'B']))).toEqual({
      written: 1,
      filtered: 1,
    });
    expect(await flow.write(named(['d', 3, 1, null]))).toEqual({ written: 1 });
    expect(await flow.rows('name, ums_active_')).toEqual([['0.3', '0']]);
  });

  it.each([
    [([row]) => Promise.reject(new Error(`no ${row.name}`)), 'threw an error'],
    [([row], { emit }) => emit(row, { n: 0.1 }), 'not an exact decimal'],
    [([row], { emit }) => emit(row, { m: null }), 'not in its "adds"'],
    [([row], { emit }) => emit({ ...row }), 'not a copy'],
  ])('parks the rows when its own code is at fault (%#)', async (run, reason) => {
    const flow = await withStep({ adds: 'n decimal', run });
    expect(await flow.write(named(['i', 1, 1, 'private']))).toEqual({ parked: 1 });
    expect((await flow.parked())[0].reason).toContain(reason);
    expect(JSON.stringify(flow.logs)).not.toContain('private');
  });
});

it("a custom sink gets each key's newest row and its instance, and reports outcomes", async () => {
  const calls = [];
  const write = async (rows, { stale, reject, password, url, keys, table }) => {
    calls.push({ names: rows.map(({ name }) => name), password: await password(), url, keys, table });
    stale(rows[1]);
    reject(rows[2], 'No.');
  };
  const instances = [{ system: 'custom', name: 'mine', url: 'anything', password: { secret: 'token' } }];
  const sink = { namespace: 'custom.mine.shop.orders' };
  const flow = await openFlow({
    modules: { mine: { write } },
    instances,
    ports: { secrets: { token: 't' } },
    sink,
  });

  const counts = await flow.write(
    named(['i', 1, 1, 'old'], ['u', 2, 1, 'a'], ['i', 3, 2, 'b'], ['i', 4, 3, 'c']),
  );
  expect(counts).toEqual({ written: 1, stale: 2, deadLettered: 1 });
  expect(calls).toEqual([
    { names: ['a', 'b', 'c'], password: 't', url: 'anything', keys: ['id'], table: 'orders' },
  ]);
});

it.each([
  ['export default {', 'cannot be loaded'],
  ['export default { write() {} }', 'is not a step'],
])('a manifest whose extension is %j is refused', async (source, message) => {
  const folder = temporaryFolder();
  save(folder, 'mine.ts', source);
  const flows = [
    {
      name: 'f',
      source: 'a.b.c.d',
      steps: [{ custom: 'mine' }],
      sink: { namespace: 'custom.mine.a.b', mode: 'append' },
    },
  ];
  const manifest = save(folder, 'm.json', { project: 'p', extensions: { mine: './mine.ts' }, flows });
  expect(await wormhole(['run', manifest, '--input', '-'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});
