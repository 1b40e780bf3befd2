import { expect, it, vi } from 'vitest';
import { recentRecords } from '../../shared/runners/preview/messages.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { ORDERS, recordOf, timed, ums } from '../support/messages.ts';
import { definitionsOf, flowInto, openStream } from '../support/stream.ts';

const nowMs = Date.parse('2024-03-05T12:00:00Z');

async function openBackup() {
  const stream = await openStream({ flows: [{ name: 'all', kind: 'backup', source: 'kafka.local.shop.*' }] });
  const [definition] = await definitionsOf({ flows: [flowInto('unused', { source: ORDERS })] });
  const offsets = async (limit, project = 'shop') =>
    (await recentRecords(stream.newPorts(), { ...definition, project }, { nowMs, limit })).map(
      ({ offset }) => offset,
    );
  return { ...stream, offsets };
}

it('gives the newest messages however old they are, and opens no more than it needs', async () => {
  const backup = await openBackup();
  const times = [
    '2019-01-01 00',
    '2024-02-20 00',
    '2024-03-04 23',
    '2024-03-05 09',
    '2024-03-05 10',
    '2024-03-09 00',
  ];
  for (const [id, time] of times.entries()) await backup.send(timed([id, `${time}:00:00`]));
  const get = vi.spyOn(backup.objects, 'get');

  expect(await backup.offsets(2)).toEqual([4, 5]);
  expect(get.mock.calls.filter(([key]) => key.startsWith('backup/'))).toHaveLength(2);
  expect(await backup.offsets(4)).toEqual([2, 3, 4, 5]);
  expect(await backup.offsets(50)).toEqual([0, 1, 2, 3, 4, 5]);
});

it("leaves out repeats, other tables and other projects' backups", async () => {
  const backup = await openBackup();
  const first = timed([1, '2024-03-05 09:00:00']);
  await backup.send(
    first,
    timed([2, '2024-03-05 10:00:00']),
    ums('id:int', [['i', 1, 1]], { namespace: 'kafka.local.shop.pay' }),
  );
  await backup.handler(eventOf([recordOf(first, 0)]));

  expect(await backup.offsets(10)).toEqual([0, 1]);
  expect(await backup.offsets(10, 'other')).toEqual([]);
});
