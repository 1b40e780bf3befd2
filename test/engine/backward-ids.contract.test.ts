import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test, vi } from 'vitest';
import { withNewEpoch } from '../../shared/runners/recovery/new-epoch.ts';
import { PostgresSink } from '../../shared/stores/postgres/sink.ts';
import { openApi, ordersFlow } from '../support/api.ts';
import { canal, dms, maxwell, sourceOf } from '../support/changes.ts';
import { save, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { binlog, postgres, START_MS } from '../support/log-events.ts';
import { temporaryFolder } from '../support/objects.ts';
import { openPlatform } from '../support/platform.ts';

const row = (name) => ({ id: 1, name });
const LATER_MS = START_MS + 60_000;
const [BEFORE, AFTER] = [binlog('c', [90, 400], row('old')), binlog('u', [1, 400], row('new'), { at: 60 })];

/** A change, and a later one whose id is lower. */
const RESTARTS = {
  'a new binlog': ['debezium', BEFORE, AFTER],
  'the same file of a new binlog': ['debezium', BEFORE, binlog('u', [90, 4], row('new'), { at: 60 })],
  'a snapshot of a new server': ['debezium', BEFORE, binlog('r', [1, 400], row('new'), { at: 60 })],
  'a lower LSN': ['debezium', postgres('c', 9000, row('old')), postgres('u', 80, row('new'), { at: 0.2 })],
  'a new topic for Canal': [
    'canal',
    canal('INSERT', [row('old')]),
    canal('UPDATE', [row('new')], { es: LATER_MS }),
  ],
  'a new topic for Maxwell': [
    'maxwell',
    maxwell('insert', row('old')),
    maxwell('update', row('new'), { ts: LATER_MS / 1000 }),
  ],
  'a new topic for DMS': [
    'dms',
    dms('insert', row('old')),
    dms('update', row('new'), { timestamp: '2026-03-01T09:01:00Z' }),
  ],
};

const CASES = Object.entries(RESTARTS).flatMap(([title, restart]) => [
  [title, 'apart', 0, ...restart],
  [title, 'together', 2, ...restart],
]);

test.each(CASES)('after %s, with batches %s and epoch %i, the row waits for a new epoch', async (...own) => {
  const [, batches, epoch, format, ...values] = own;
  const published = [];
  const ports = { metrics: { publish: (metric) => published.push(metric) } };
  const platform = await openPlatform({ sources: sourceOf(format, { epoch }), onOutage: 'block', ports });
  const records = values.map((value, index) => ({
    value,
    offset: [900, 0][index],
    timestamp: START_MS + index,
  }));
  if (batches === 'together') await platform.write(...records);
  else for (const record of records) await platform.write(record);

  expect(await platform.parked()).toMatchObject([{ code: 'IDS_WENT_BACKWARDS' }]);
  expect(published).toContainEqual({ BackwardIds: 1 });
  expect(await platform.drain()).toEqual({ parked: 1 });
  expect(await platform.rows('name')).toEqual([['old']]);

  await platform.edit({}, { sources: [await withNewEpoch(platform.manifest(), 'orders', platform.objects)] });
  expect(await platform.drain()).toEqual({ written: 1 });
  await platform.runJob({});
  expect(await platform.rows('name')).toEqual([['new']]);
});

test('a new epoch does not let a parked row overwrite a later change that did land', async () => {
  const platform = await openPlatform({ sources: sourceOf('debezium') });
  for (const change of [BEFORE, AFTER, binlog('u', [91, 4], row('newest'), { at: 600 })])
    await platform.write(change);
  await platform.edit({}, { sources: [await withNewEpoch(platform.manifest(), 'orders', platform.objects)] });
  expect(await platform.drain()).toEqual({ stale: 1 });
  expect(await platform.rows('name')).toEqual([['newest']]);
});

test('a change that lands is not held against its stored row', async () => {
  const { write } = await openPlatform({ sources: sourceOf('debezium') });
  const [writes, reads] = ['write', 'compare'].map((method) => vi.spyOn(PostgresSink.prototype, method));
  await write(postgres('r', 50, row('a'), { snapshot: 'true' }));
  await write(postgres('u', 100, row('b'), { at: 1 }), postgres('u', 200, row('c'), { at: 2 }));
  await write(binlog('u', [7, 100], row('d'), { at: 3 }));
  expect([writes.mock.calls.length, reads.mock.calls.length]).toEqual([3, 0]);
});

const manifestOf = (table) => ({
  project: 'shop',
  instances: [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }],
  sources: sourceOf('debezium'),
  flows: [ordersFlow(table)],
});

test('the status names the fix, the API makes it, and the old manifest does not undo it', async () => {
  const [{ admin, send, session }, table, path] = [
    await openApi(),
    uniqueName(),
    '/projects/shop/flows/orders',
  ];
  await admin.post('/apply', manifestOf(table));
  await send(BEFORE);
  expect(await admin.call('POST', `${path}/new-epoch`)).toMatchObject({ status: 409 });
  await send(AFTER);
  expect(await admin.get(`${path}/status`)).toMatchObject({
    health: 'failing',
    needsNewEpoch: true,
    diagnosis: expect.stringContaining('wormhole flows new-epoch shop orders'),
  });

  const { value } = await admin.post(`${path}/new-epoch`);
  await admin.post('/apply', manifestOf(table));
  expect((await admin.get('/projects/shop/manifest')).sources).toEqual([value]);
  await session.catchUp();
  expect(await query(`select name from ${table}`)).toEqual([['new']]);
  expect(await admin.get(`${path}/status`)).toMatchObject({ health: 'healthy', needsNewEpoch: false });
});

test('a caution keeps a Flow from being healthy until it is dismissed', async () => {
  const [{ admin, send }, path] = [await openApi(), '/projects/shop/flows/orders'];
  await admin.post('/apply', manifestOf(uniqueName()));
  await send(BEFORE);
  await send(binlog('r', [91, 4], row('read'), { at: 60, snapshot: 'last' }));
  await send(binlog('u', [91, 400], row('later'), { at: 70 }));
  expect(await admin.get(`${path}/status`)).toMatchObject({
    health: 'warning',
    cautions: [{ code: 'REPEATED_SNAPSHOT' }],
  });
  expect(await admin.post(`${path}/dismiss`)).toMatchObject({ health: 'healthy', cautions: [] });
});

test('without the API, the command writes the epoch into the manifest', async () => {
  const [folder, table] = [temporaryFolder(), uniqueName()];
  const lines = Object.entries(manifestOf(table)).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const manifest = save(folder, 'wormhole.yaml', `# Mine\n${lines.join('\n')}\n`);
  const data = ['--data', join(folder, 'data')];
  const run = (name, text) => wormhole(['run', manifest, '--input', save(folder, name, text), ...data]);

  await run('1.jsonl', BEFORE);
  expect(await run('2.jsonl', AFTER)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('new-epoch'),
  });
  expect(await wormhole(['flows', 'new-epoch', manifest, 'orders', ...data])).toMatchObject({ status: 0 });
  expect(readFileSync(manifest, 'utf8')).toMatch(/^# Mine\n.*epoch/s);
  expect(await run('3.jsonl', '')).toMatchObject({ status: 0 });
  expect(await query(`select name from ${table}`)).toEqual([['new']]);
});
