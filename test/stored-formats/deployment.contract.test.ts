import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as flowDefinitions from '../../shared/control/manifest/define-flows.ts';
import { namespaceOf } from '../../shared/core/namespace.ts';
import { knownColumns } from '../../shared/runners/monitoring/schemas.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { secretsManager } from '../../shared/storage/secrets-manager.ts';
import { query } from '../support/database.ts';
import { ORDERS } from '../support/messages.ts';
import { keysUnder, setAsideAs } from '../support/objects.ts';
import { openDeployment } from './deployment.ts';
import {
  addressOf,
  fixturesOf,
  inLaterFormat,
  LATER_FORMAT,
  restoreItems,
  restoreObjects,
} from './fixtures.ts';
import {
  BIG_ID,
  FIRST_BATCH,
  HEADERS,
  NOT_TEXT,
  order,
  orders,
  PAID,
  PASSWORD,
  PRICE,
  product,
  record,
  SECOND_BATCH,
} from './shop.ts';

const SHOP = '/projects/shop';
const [CHECK, MERGING, SORTING] = ['check', 'merging', 'sorting'].map((job) => `${job}.20260101T000000000Z`);
const BIG_ROW = [BIG_ID, 'Åse 订单 🚀', PRICE, PAID, '9223372036854775806'];
const LIVE_ROWS = [['2', 'refund', '-0.000000001', PAID, '1'], ['3', 'new', '1.5', PAID, '2'], BIG_ROW];

const greeted = ([id, name, ...rest]) => [id, `¡${name}`, ...rest];

describe.each(fixturesOf('deployment'))('a deployment of release %s', (_release, fixture) => {
  /** Today's functions, an hour later, on what that release left. */
  async function upgraded() {
    const world = await openDeployment(Date.UTC(2026, 0, 1, 1));
    const sql = (text) => query(text.replaceAll('SCHEMA', fixture.schema));
    await sql(`drop schema if exists SCHEMA cascade; ${fixture.postgres.join(';')}`);
    await Promise.all([
      restoreItems(world.local, fixture.items),
      restoreObjects(world.objects, fixture.objects),
    ]);
    return {
      ...world,
      sql,
      liveRows: (table) =>
        sql(`select id, name, price, paid, ums_id_ from SCHEMA.${table} where ums_active_ = 1 order by id`),
      async run(job) {
        const { runId } = await world.post(`${SHOP}/jobs/${job}/run`);
        await world.execute(world.executions.at(-1).input);
        return world.get(`${SHOP}/runs/${runId}`);
      },
    };
  }

  test('its Flows run, and what they wrote still stops duplicates and older changes', async () => {
    const { send, liveRows, sql, objects } = await upgraded();
    expect(await send([...FIRST_BATCH, ...SECOND_BATCH])).toMatchObject({
      orders: { stale: 5, deadLettered: 2 },
      events: { stale: 6, deadLettered: 1 },
      products: { stale: 1 },
    });
    const backup = Object.keys(fixture.objects).filter((key) => key.startsWith('backup/'));
    expect(await keysUnder(objects, 'backup/')).toEqual(backup);

    expect(
      await send([record(orders(order('i', 1, '5', 'Zoë')), 4_294_967_301), product(999, 'older', 6)]),
    ).toMatchObject({
      orders: { written: 1 },
      events: { written: 1 },
      products: { stale: 1 },
    });
    expect((await send([product(1001, 'newer', 7)])).products).toEqual({ written: 1 });
    expect(await liveRows('orders')).toContainEqual(['5', '¡Zoë', '1.5', PAID, '1']);
    expect(await sql('select tier from SCHEMA.orders where id = 5')).toEqual([['gull']]);
    expect(await sql('select count(*) from SCHEMA.events')).toEqual([['7']]);
  });

  test('its configuration is read, published again and rolled back', async () => {
    const { get, post, control, executions, schedules, send, liveRows } = await upgraded();
    const names = async (path) => (await get(path)).items.map(({ name }) => name);
    expect(await names('/instances')).toEqual(['kafka.out', 'postgresql.dw']);
    expect(await names(`${SHOP}/members`)).toEqual(['åse']);
    expect(await names(`${SHOP}/flows`)).toEqual([
      'backup',
      'backup-products',
      'events',
      'forward',
      'history',
      'orders',
      'products',
      '延迟',
    ]);
    expect(await names(`${SHOP}/flows/retired/revisions`)).toEqual(['retired']);
    expect((await post('/apply', await get(`${SHOP}/manifest`))).changes).toEqual([]);

    await control.publishAfresh();
    expect(executions).toEqual([]);
    expect(schedules.map(({ Name }) => Name)).toEqual([fixture.schedules[0].Name]);

    expect(await post(`${SHOP}/flows/orders/rollback`, { revision: 1 })).toMatchObject({ revision: 3 });
    await send([record(orders(order('i', 1, '5', 'Zoë')), 4_294_967_301)]);
    expect(await liveRows('orders')).toContainEqual(['5', 'Zoë', '1.5', PAID, '1']);
  });

  test('a definition whose shape an upgrade has changed is published once, under the same version', async () => {
    const { control, ports, send, liveRows, executions } = await upgraded();
    // The move would otherwise end in the next upkeep, and give the configuration a new version.
    await control.upkeep();
    const { defineAnyFlow } = flowDefinitions;
    vi.spyOn(flowDefinitions, 'defineAnyFlow').mockImplementation((...given) => ({
      ...defineAnyFlow(...given),
      addedLater: true,
    }));
    const publish = vi.spyOn(FlowCatalog.prototype, 'publish');
    await control.upkeep();
    expect(publish).toHaveBeenCalled();
    const catalog = new FlowCatalog(ports.table);
    const revisions = await catalog.revisionsIn(await catalog.currentList('main'));
    expect(revisions.length).toBeGreaterThan(0);
    for (const revision of revisions) expect(await catalog.definition(revision)).toHaveProperty('addedLater');

    publish.mockClear();
    await control.upkeep();
    expect(publish).not.toHaveBeenCalled();
    expect(executions).toEqual([]);
    await send([record(orders(order('i', 1, '5', 'Zoë')), 4_294_967_301)]);
    expect(await liveRows('orders')).toContainEqual(['5', '¡Zoë', '1.5', PAID, '1']);
  });

  test('its status is read, its move ends, and its topics are reconciled', async () => {
    const { get, control, ports, reconcile, lambda } = await upgraded();
    expect(await get(`${SHOP}/flows/orders/status`)).toMatchObject({
      counts: { read: 7, written: 5, deadLettered: 2 },
      lastWrittenAt: '2026-01-01T00:00:00.000Z',
      lastHeartbeatAt: new Date(FIRST_BATCH[2].timestamp).toISOString(),
      lastError: { code: 'CONSTRAINT' },
      deadLetters: { rows: 2 },
      unmatched: [{ address: 'data_increment_data.kafka.local.shop.ordres.*.*.*', rows: 1 }],
      obstacles: [expect.stringContaining('"shop" is Creating')],
    });
    const columns = await knownColumns(ports.table, 'shop', namespaceOf(ORDERS));
    expect(columns).toContainEqual({ name: 'price', type: { kind: 'decimal' } });

    const move = async () => (await get(`${SHOP}/flows/events/status`)).move;
    expect((await move()).partitions).toMatchObject([{ oldOffset: 4_294_967_300, newOffset: 4_294_967_300 }]);
    await control.upkeep();
    expect(await move()).toBeUndefined();

    await reconcile();
    expect(lambda.mappings).toMatchObject(
      ['cdc', 'shop'].map((topic) => ({
        FunctionName: 'wormhole_dev_main',
        AmazonManagedKafkaEventSourceConfig: { ConsumerGroupId: `wormhole.dev.main.${topic}` },
      })),
    );
  });

  test('its parked batches drain once their wait is over, and its dead letters are redriven', async () => {
    const { get, post, sql, drain, clock, liveRows, objects } = await upgraded();
    await sql('create table SCHEMA.late (like SCHEMA.history including all)');
    clock.nowMs = Date.UTC(2026, 0, 1);
    await drain();
    expect(await liveRows('late')).toEqual([]);
    clock.nowMs += 60_000;
    await drain();
    expect(await liveRows('late')).toEqual(LIVE_ROWS);
    expect(await keysUnder(objects, 'parked/')).toEqual([]);

    await sql('alter table SCHEMA.orders drop constraint no_refunds');
    const letters = `${SHOP}/flows/orders/dead-letters`;
    const ids = (await get(letters)).items.map(({ id }) => id);
    expect(ids).toEqual(fixture.letterIds);
    expect((await post(`${letters}/redrive`, { ids })).counts).toMatchObject({ written: 1, deadLettered: 1 });
    expect(await liveRows('orders')).toEqual(LIVE_ROWS.map(greeted));
    const left = (await setAsideAs(objects, 'dead-letters')).filter(({ flow }) => flow === 'orders');
    expect(left).toMatchObject([{ record: { offset: 4_294_967_297, value: NOT_TEXT, headers: HEADERS } }]);
  });

  test('its backup is replayed, by a Job and by its schedule', async () => {
    const { run, sql, liveRows, execute } = await upgraded();
    await sql(`truncate SCHEMA.orders, SCHEMA.products, SCHEMA.history;
      alter table SCHEMA.orders drop constraint no_refunds`);
    expect(await run('replay')).toMatchObject({ state: 'done', counts: { read: 7, deadLettered: 1 } });
    expect(await liveRows('orders')).toEqual(LIVE_ROWS.map(greeted));
    await run('replay-products');
    expect(await sql('select name, ums_id_ from SCHEMA.products')).toEqual([
      ['Ski', String((3n << 58n) + 1000n)],
    ]);

    await execute(
      fixture.schedules[0].Target.Input.replace('<aws.scheduler.scheduled-time>', '2024-03-06T02:00:00Z'),
    );
    expect(await liveRows('history')).toEqual(LIVE_ROWS);
  });

  test('its finished run is reported, its stopped run resumes, and its running one carries on', async () => {
    const { get, post, task, execute, executions, liveRows } = await upgraded();
    expect(await get(`${SHOP}/runs/${CHECK}`)).toMatchObject({
      state: 'done',
      verification: { keys: { matching: 3, missing: 1 }, examples: [{ key: { id: '2' } }] },
    });

    expect((await get(`${SHOP}/runs/${MERGING}`)).state).toBe('stopped');
    await post(`${SHOP}/runs/${MERGING}/resume`);
    await execute(executions[0].input);
    await task(fixture.unfinishedTask);
    await execute(fixture.executions.at(-1).input);

    for (const [runId, table] of [
      [MERGING, 'merged'],
      [SORTING, 'sorted'],
    ]) {
      const counts = { read: 7, written: 3, stale: 2, filtered: 1, deadLettered: 1 };
      expect(await get(`${SHOP}/runs/${runId}`)).toMatchObject({ state: 'done', counts });
      expect(await liveRows(table)).toEqual(LIVE_ROWS);
    }
  });

  test('its secret is read', async () => {
    const answer = async ({ input }) => (input.SecretId === fixture.secret.SecretId ? fixture.secret : {});
    const send = vi.spyOn(SecretsManagerClient.prototype, 'send').mockImplementation(answer);
    onTestFinished(() => send.mockRestore());
    expect(await secretsManager('wormhole/dev/').read('dw')).toBe(PASSWORD);
  });

  test('an item in a later format is refused', async () => {
    const { local, send, get } = await upgraded();
    const raise = (address) =>
      restoreItems(local, [
        { ...fixture.items.find((item) => addressOf(item) === address), format: { N: '99' } },
      ]);
    await raise('activity#shop orders');
    await expect(get(`${SHOP}/flows/orders/status`)).rejects.toThrow(LATER_FORMAT);
    await raise('streams main');
    await expect(send(SECOND_BATCH)).rejects.toThrow(LATER_FORMAT);
  });

  test('an object, an input or a ledger in a later format is refused, and no row is lost to it', async () => {
    const { objects, get, sql, send, drain, warnings, execute, run } = await upgraded();
    const raise = async (pattern) => {
      const stored = Object.entries(fixture.objects).filter(([key]) => pattern.test(key));
      await restoreObjects(
        objects,
        Object.fromEntries(stored.map(([key, text]) => [key, inLaterFormat(text)])),
      );
    };
    await raise(/^(dead-letters|parked)\/|^jobs\/.*check.*result|\/buckets\//);
    await expect(get(`${SHOP}/flows/orders/dead-letters`)).rejects.toThrow(LATER_FORMAT);
    await expect(get(`${SHOP}/runs/${CHECK}`)).rejects.toThrow(LATER_FORMAT);
    await drain();
    expect(warnings).toMatchObject([{ flow: '延迟', error: expect.stringMatching(LATER_FORMAT) }]);
    expect(await keysUnder(objects, 'parked/')).toHaveLength(2);

    const { input } = fixture.executions.at(-1);
    await expect(execute(inLaterFormat(input))).rejects.toThrow(/^The execution's input is in format 99/);
    await expect(execute(input)).rejects.toThrow(LATER_FORMAT);
    await objects.put('backup/v99/shop/anything', Buffer.from('?'));
    await expect(run('replay')).rejects.toThrow(LATER_FORMAT);

    await sql('update SCHEMA.wormhole_positions set format = 99');
    expect((await send(SECOND_BATCH)).events).toEqual({ parked: 2 });
    const [key] = await keysUnder(objects, 'parked/shop/events/');
    expect(String(await objects.get(key))).toMatch(LATER_FORMAT);
  });
});
