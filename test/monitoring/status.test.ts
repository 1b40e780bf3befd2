import { describe, expect, it, vi } from 'vitest';
import { namespaceOf } from '../../shared/core/namespace.ts';
import { forgetActivity } from '../../shared/runners/monitoring/activity.ts';
import { knownColumns } from '../../shared/runners/monitoring/schemas.ts';
import { flowStatuses } from '../../shared/runners/monitoring/status.ts';
import { flowStatusSchema } from '../../shared/runners/monitoring/status-schema.ts';
import { readUnmatched } from '../../shared/runners/monitoring/unmatched.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { freePort } from '../services/servers.ts';
import { query } from '../support/database.ts';
import { ORDERS, recordOf, ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { checkedCounts, definitionsOf, flowInto } from '../support/stream.ts';

const order = (id, options) => ums('id:int', [['i', id, id]], options);

async function statusOf(platform, { maySee = () => true, sources, ...flow } = {}) {
  const definitions = await definitionsOf({ sources, flows: [flowInto(platform.name, flow)] });
  const [status] = await flowStatuses(definitions, platform.ports, { maySee });
  return flowStatusSchema.parse(status);
}

describe('counts', () => {
  it('add up under concurrent Lambdas, and start again when forgotten', async () => {
    const platform = await openPlatform({ sql: 'select id from orders where id > 1' });
    await platform.write(order(1), order(2), order(2), {});
    await Promise.all(
      [3, 4, 5, 6, 7, 8].map((id) => platform.newHandler()(eventOf([recordOf(order(id), id + 10)]))),
    );

    const status = await statusOf(platform);
    expect(checkedCounts(status.counts)).toEqual({ written: 7, stale: 1, filtered: 1, skipped: 1 });
    expect(status).toMatchObject({ health: 'healthy', lastDataAt: '2026-01-01T00:00:00.000Z' });

    await forgetActivity(platform.table, 'shop', 'orders');
    expect(await statusOf(platform)).toMatchObject({
      health: 'waiting',
      counts: { read: 0 },
      lastDataAt: null,
    });
  });

  it('follow rows from parked through dead letters into the sink', async () => {
    const platform = await openPlatform({
      columns: 'id int primary key constraint small check (id < 4242)',
      paused: true,
    });
    await platform.write(order(1), order(4243));
    expect(await statusOf(platform, { paused: true })).toMatchObject({
      health: 'paused',
      parked: { rows: 2 },
      lastError: null,
    });

    await platform.edit({ paused: false });
    await platform.drain();
    const drained = await statusOf(platform);
    expect(checkedCounts(drained.counts)).toEqual({ written: 1, deadLettered: 1 });
    expect(drained).toMatchObject({ health: 'warning', parked: { rows: 0 }, deadLetters: { rows: 1 } });
    expect(drained.lastError.reason).toContain('small');
    expect(JSON.stringify(drained)).not.toContain('4243');

    await query(`alter table ${platform.name} drop constraint small`);
    const flow = (await new Recovery(platform.ports).flows()).get('shop/orders');
    await platform.letters.redriveSome(flow, {}, platform.ports, {});
    expect(checkedCounts((await statusOf(platform)).counts)).toEqual({ written: 2 });
  });

  it('say when there are more parked rows than were counted', async () => {
    const platform = await openPlatform({ paused: true, backups: [] });
    for (let id = 0; id < 26; id++) await platform.write(order(id));
    expect((await statusOf(platform)).parked).toEqual({ rows: 25, isLowerBound: true });
  });
});

describe('an empty sink', () => {
  it('is put down to a filter', async () => {
    const platform = await openPlatform({ sql: 'select id from orders where id < 0' });
    await platform.write(order(1), order(2));
    expect((await statusOf(platform)).diagnosis).toBe(
      'It has read 2 rows and written none: 2 filtered out by its steps.',
    );
  });

  it('is put down to keys on its topic, if the caller may see them', async () => {
    const platform = await openPlatform();
    await platform.send(
      order(1, { namespace: 'kafka.local.shop.order' }),
      order(2, { namespace: 'kafka.local.shop.salaries' }),
      { topic: 'other', value: order(3, { namespace: 'kafka.local.other.x' }) },
    );
    const status = await statusOf(platform, { maySee: (address) => !address.includes('salaries') });

    expect(status.unmatched).toMatchObject([
      { address: 'data_increment_data.kafka.local.shop.order.*.*.*', rows: 1 },
    ]);
    expect(status.diagnosis).toContain('kafka.local.shop.order.*.*.* arrived unmatched');
    expect(JSON.stringify(status)).not.toContain('salaries');
  });

  it('is put down to a Flow that blocks, without naming it to the others', async () => {
    const instances = [
      { system: 'postgresql', name: 'down', url: `postgres://app@127.0.0.1:${await freePort()}` },
    ];
    const strict = flowInto('t', { name: 'strict', instance: 'down', onOutage: 'block' });
    const platform = await openPlatform({ instances, backups: [strict] });
    await expect(platform.write(order(1))).rejects.toThrow('holds up');

    const [own, other] = [await statusOf(platform, { name: 'strict' }), await statusOf(platform)];
    expect(own).toMatchObject({ health: 'failing', diagnosis: expect.stringContaining('Cannot reach') });
    expect(other).toMatchObject({
      health: 'failing',
      counts: { read: 0 },
      lastError: { code: 'STREAM_HELD_UP' },
    });
    expect(JSON.stringify(other)).not.toContain('strict');
  });

  it('is put down to a heartbeat that is overdue', async () => {
    const sources = [{ namespace: ORDERS, heartbeatSeconds: 60 }];
    const platform = await openPlatform({ sources });
    await platform.send({ key: `data_increment_heartbeat.${ORDERS}`, timestamp: platform.clock.now() });
    expect(await statusOf(platform, { sources })).toMatchObject({
      health: 'waiting',
      lastHeartbeatAt: '2026-01-01T00:00:00.000Z',
    });

    platform.clock.nowMs += 61_000;
    expect(await statusOf(platform, { sources })).toMatchObject({
      health: 'warning',
      isHeartbeatOverdue: true,
    });
  });
});

describe('recording', () => {
  it.each([
    ['fails', () => Promise.reject(new Error('throttled')), 'Status could not be recorded'],
    ['never answers', () => new Promise(() => {}), 'Status is slow to record'],
  ])('lets the batch through when the table %s', async (_, write, message) => {
    const platform = await openPlatform();
    vi.spyOn(platform.table, 'updateFields').mockImplementation(write);
    expect(await platform.write(order(1))).toEqual({ written: 1 });
    expect(platform.logs).toContainEqual(expect.objectContaining({ message }));
  });

  it('keeps a bounded number of unmatched keys', async () => {
    const platform = await openPlatform();
    for (let batch = 0; batch < 32; batch++) {
      await platform.send(
        ...Array.from({ length: 20 }, (_, id) =>
          order(id, { namespace: `kafka.local.shop.t${batch}_${id}` }),
        ),
      );
    }
    expect((await readUnmatched(platform.table, 'main', platform.clock.now())).length).toBeLessThanOrEqual(
      256,
    );
    expect((await statusOf(platform)).unmatched).toHaveLength(20);
  });

  it("knows a source's last columns in its own project, and is not misled by a bare delete", async () => {
    const platform = await openPlatform();
    const names = async (project, source = ORDERS) =>
      (await knownColumns(platform.table, project, namespaceOf(source)))?.map(({ name }) => name).slice(3);
    await platform.write(order(1));
    await platform.write(order(2), ums('id:int, city:string', [['i', 3, 3, 'Oslo']]));
    await platform.write(ums('id:int', [['d', 4, 3]]));

    expect(await names('shop')).toEqual(['id', 'city']);
    expect([await names('bank'), await names('shop', 'kafka.local.shop.*')]).toEqual([undefined, undefined]);
  });
});
