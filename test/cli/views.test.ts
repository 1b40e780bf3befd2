import { expect, inject, it } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { stateName } from '../../shared/engine/views/head.ts';
import { save, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { temporaryFolder } from '../support/objects.ts';
import { BACKUP } from '../support/platform.ts';
import { changesOf, keyedInput } from '../support/view.ts';

const orders = changesOf('orders', 'id:int, customer:int, amount:decimal');
const customers = changesOf('customers', 'id:int, tier:string');
const example = (file) => packagePath(`examples/views/${file}`);

function saveManifest(folder, flows) {
  const instances = [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }];
  return save(folder, 'manifest.json', { project: 'shop', instances, flows });
}

function runFlows(folder, flows, messages, flags = []) {
  const manifest = saveManifest(folder, flows);
  return wormhole(
    ['run', manifest, '--data', folder, ...flags, ...(messages.length > 0 ? ['--input', '-'] : [])],
    { input: messages.join('\n') },
  );
}

it('runs build on each other: rows wait for an input, an edit applies at once, and error rows fail the command', async () => {
  const [folder, name] = [temporaryFolder(), uniqueName('v')];
  const run = (total, ...messages) => {
    const view = {
      name,
      kind: 'view',
      inputs: { orders: keyedInput('orders'), customers: keyedInput('customers') },
      sql: `select tier, ${total} as total from orders o join customers c on c.id = o.customer group by tier`,
      sink: { namespace: `postgresql.dw.postgres.${name}`, keys: ['tier'], createTable: true },
    };
    return runFlows(folder, [view], messages);
  };
  const rows = () => query(`select tier, total from ${name} where ums_active_ = 1`);

  expect(await run('sum(amount)', orders(['i', 1, 1, 7, '2.50'], ['i', 1, 2, 7, '4.00']))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('customers'),
  });
  expect([(await run('sum(amount)', customers(['i', 1, 7, 'gold']))).status, await rows()]).toEqual([
    0,
    [['gold', '6.50']],
  ]);
  expect([(await run('max(amount)', customers(['i', 1, 8, 'new']))).status, await rows()]).toEqual([
    0,
    [['gold', '4.00']],
  ]);
  expect([await run('max(amount)', customers(['u', 2, 7, null])), await rows()]).toMatchObject([
    { status: 1, stderr: expect.stringContaining('null') },
    [],
  ]);
});

it('a view that was stopped catches up from the backup, and a lost state fails the command', async () => {
  const [folder, name] = [temporaryFolder(), uniqueName('v')];
  const sink = { namespace: `postgresql.dw.postgres.${name}`, keys: ['customer'], createTable: true };
  const sql = 'select customer, sum(amount) as total from orders group by customer';
  const run = async (id, stopped = false) => {
    const { status } = await runFlows(
      folder,
      [{ name, inputs: { orders: keyedInput('orders') }, sql, sink, stopped }, BACKUP],
      [orders(['i', 1, id, 7, String(id)])],
    );
    return [status, ...(await query(`select total from ${name}`)).flat()];
  };
  expect([await run(100), await run(20, true), await run(1)]).toEqual([
    [0, '100'],
    [0, '100'],
    [0, '121'],
  ]);
  await query(`drop schema ${stateName({ project: 'shop', flow: { name } })} cascade`);
  expect(await run(2)).toEqual([1, '121']);
});

it("an earlier run's dead letter still fails the command", async () => {
  const [folder, name] = [temporaryFolder(), uniqueName('v')];
  const sink = { namespace: `postgresql.dw.postgres.${name}`, keys: ['customer'], createTable: true };
  const flows = [
    {
      name,
      inputs: { orders: keyedInput('orders') },
      sql: 'select customer, count(*) as count from orders group by customer',
      sink,
    },
  ];
  await runFlows(folder, flows, [orders(['i', 1, 1, 7, 'much'])]);
  expect(await runFlows(folder, flows, [orders(['i', 1, 2, 7, '1'])])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('lacks the changes that are dead letters'),
  });
});

it("the example's plan is explained, and its tests pass", async () => {
  const [explained, tested] = await Promise.all([
    wormhole(['explain', example('wormhole.yaml'), '--input', example('feed.jsonl')]),
    wormhole(['test', example('wormhole.test.yaml')]),
  ]);
  expect(explained.stdout).toMatch(
    /Keys: tier \(proved unique\).*inner join on c\.id = o\.customer_id\n.* stores .* costs /s,
  );
  expect([tested.status, tested.stdout]).toEqual([0, expect.stringContaining('2 passed')]);
});

it('--now meets deadlines without input, and a payment of the same run still calls off its alert', async () => {
  const [folder, name] = [temporaryFolder(), uniqueName('v')];
  const view = {
    name,
    inputs: { orders: keyedInput('orders'), customers: keyedInput('customers', { columns: { id: 'int' } }) },
    sql: 'select id from orders where ums_ts_ < now() - interval 1 hour and customer not in (select id from customers)',
    alert: {},
    sink: { namespace: `postgresql.dw.postgres.${name}`, keys: ['id'], createTable: true },
  };
  const runAt = async (time, ...messages) =>
    (await runFlows(folder, [view], messages, ['--now', `2024-03-05 ${time}`])).status;
  const statuses = [
    await runAt('10:30', orders(['i', 1, 1, 7, '1'], ['i', 1, 2, 8, '1'])),
    await runAt('11:20'),
    await runAt('12:00', customers(['i', 1, 7, 'gold'])),
    await runAt('13:00'),
    await runAt('late'),
  ];
  expect([statuses, await query(`select id from ${name}`)]).toEqual([[0, 0, 0, 0, 2], [['2']]]);
});

it('dev --once sends the alerts of its input before it stops', async () => {
  const [folder, name] = [temporaryFolder(), uniqueName('v')];
  const view = {
    name,
    inputs: { orders: keyedInput('orders') },
    sql: 'select id from orders where amount > 5',
    alert: {},
    sink: { namespace: `postgresql.dw.postgres.${name}`, keys: ['id'], createTable: true },
  };
  const { status } = await wormhole(
    ['dev', saveManifest(folder, [view, BACKUP]), '--data', folder, '--once', '--input', '-'],
    { input: orders(['i', 1, 1, 7, '1'], ['i', 1, 2, 8, '9']) },
  );
  expect([status, await query(`select id from ${name}`)]).toEqual([0, [['2']]]);
});
