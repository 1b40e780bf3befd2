import { gunzipSync } from 'node:zlib';
import { expect, it, vi } from 'vitest';
import { Coverage } from '../../shared/engine/backup/coverage.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { restoreRecord } from '../../shared/storage/stored-record.ts';
import { ORDERS, recordOf, timed, ums } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';
import { BACKUP, openPlatform } from '../support/platform.ts';
import { openStream } from '../support/stream.ts';

const order = (id, options) => ums('id:int', [['i', id, id]], options);

it('stores every record of a wildcard as it came, unreadable ones included', async () => {
  const stream = await openStream({ flows: [{ ...BACKUP, kind: 'hdfslog', source: 'kafka.local.shop.*' }] });
  const records = [
    { key: 'k', value: order(1), headers: [{ name: 'trace', value: Buffer.from([255]) }], partition: 2 },
    order(2, { namespace: 'kafka.local.shop.a/b 表' }),
    { key: `data_increment_data.${ORDERS}`, value: Buffer.from([0xff, 0x7b]) },
    '{"op":',
    {},
  ].map(recordOf);

  const { flows } = await stream.handler(
    eventOf([...records, recordOf(order(3, { namespace: 'kafka.local.far.x' }), 9)]),
  );

  expect(flows[0].counts).toMatchObject({ read: 5, written: 5 });
  const keys = await keysUnder(stream.objects, 'backup/');
  const lines = await Promise.all(
    keys.map(async (key) =>
      String(gunzipSync(await stream.objects.get(key)))
        .trim()
        .split('\n'),
    ),
  );
  expect(
    lines
      .flat()
      .map((line) => restoreRecord(JSON.parse(line)))
      .sort((left, right) => left.offset - right.offset),
  ).toEqual(records);
  expect(keys).toContainEqual(
    expect.stringMatching(
      /^backup\/v1\/shop\/kafka\.local\.shop\.orders\/days\/2024-03-05\/\w{12}-2_0{16}_0{16}_20240305102030000000_/,
    ),
  );
});

it('makes the handler throw when S3 fails', async () => {
  const stream = await openStream(
    { flows: [BACKUP] },
    { objects: { put: () => Promise.reject(new Error('down')) } },
  );
  await expect(stream.send(order(1))).rejects.toThrow('The backup cannot be stored');
});

it('lets a Job read only its table and range, late events and long messages included', async () => {
  const platform = await openPlatform({ backups: [{ ...BACKUP, source: 'kafka.local.shop.*' }] });
  await platform.send(timed([1, '2026-03-01 10:00:00']), order(7, { namespace: 'kafka.local.shop.users' }));
  await platform.send(timed([2, '2026-04-01 10:00:00']), timed([3, '2026-03-01 09:00:00']));
  await platform.send(
    timed([4, '2025-01-01 00:00:00'], [5, '2026-03-01 11:00:00'], [6, '2026-09-09 00:00:00']),
  );
  const get = vi.spyOn(platform.objects, 'get');

  const { outcomes } = await platform.runJob({ from: '2026-03-01', to: '2026-03-01' });

  expect(outcomes).toEqual({ stale: 3 });
  expect(get.mock.calls.filter(([key]) => key.startsWith('backup/'))).toHaveLength(3);
});

it('replays once what was delivered with other boundaries, but not a topic that was made again', async () => {
  const platform = await openPlatform({ sizes: { unitBytes: 1, sliceBytes: 1e6 } });
  const records = [0, 1, 2, 3, 4, 5].map((id) => recordOf(order(id), id));
  for (const [from, to] of [
    [0, 3],
    [0, 3],
    [1, 2],
    [0, 5],
    [4, 6],
  ])
    await platform.handler(eventOf(records.slice(from, to)));
  await platform.handler(eventOf([{ ...recordOf(order(9), 0), timestamp: 1_800_000_000_000 }]));

  const { counts, units } = await platform.runJob({});
  expect([counts.read, units]).toEqual([7, 5]);
});

it('coverage finds the gaps, in whatever order objects come', () => {
  const at = (time) => `2026-03-01 ${time}:00.000000`;
  const coverage = new Coverage();
  for (const [from, to] of [
    ['12:00', '12:10'],
    ['02:00', '03:00'],
    ['03:30', '04:00'],
    ['11:30', '13:00'],
    ['02:10', '02:20'],
  ]) {
    coverage.add({ from: at(from), to: at(to) });
  }
  const gaps = (range) =>
    coverage.gaps(range).map(({ from, to }) => `${from.slice(11, 16)}-${to.slice(11, 16)}`);

  expect(gaps({ from: at('00:00'), to: at('23:00') })).toEqual(['00:00-02:00', '04:00-11:30', '13:00-23:00']);
  expect(gaps({ from: at('02:30'), to: at('05:00') })).toEqual(['04:00-05:00']);
  expect(gaps({})).toEqual(['04:00-11:30']);
});
