import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { startMysql } from '../services/mysql.ts';
import { startOracle } from '../services/oracle.ts';
import { checkedCounts, flowInto, openStream } from '../support/stream.ts';
import { fixturesOf, LATER_FORMAT, recordIfAsked } from './fixtures.ts';
import { order, orders, record } from './shop.ts';

vi.mock('oracledb', async (original) => {
  const { default: driver } = await original();
  const { driverDouble } = await import('../services/oracle/driver-double.ts');
  return { default: process.env.WORMHOLE_TEST_ORACLE_URL ? driver : driverDouble(driver) };
});

const [FIRST, HOLE, LAST] = [0, 1, 2].map((id) =>
  record(orders(order('i', 1, String(id), 'a'), order('u', 2, String(id), 'b')), 4_294_967_296 + id),
);

/** MySQL and MariaDB share their ledger's code, and MariaDB starts sooner. */
const STORES = [
  {
    system: 'mariadb',
    start: () => startMysql('mariadb'),
    access: ({ port }) => ({ database: 'shop', url: `mysql://root@127.0.0.1:${port}` }),
    columns: 'target, block, format, ranges',
    definition: async ({ query }) => (await query('show create table wormhole_positions'))[0][1],
  },
  {
    system: 'oracle',
    start: startOracle,
    access: ({ port, user, service }) => ({
      database: user.toLowerCase(),
      url: `oracle://${user}@127.0.0.1:${port}/${service}`,
    }),
    columns: 'target, block_hash, format, ranges',
  },
];

describe.each(STORES)('the ledger in $system', ({ system, start, access, columns, definition }) => {
  let server = null;
  beforeAll(async () => {
    server = await start();
  }, 120_000);
  afterAll(() => server?.stop());

  async function opened(settings) {
    const { database, url } = access(server);
    const password = server.password && { password: { secret: 'store' } };
    const sink = {
      namespace: `${system}.store.${database}.ledger_events`,
      mode: 'append',
      keys: [],
      createTable: true,
      ...settings,
    };
    const stream = await openStream(
      { instances: [{ system, name: 'store', url, ...password }], flows: [flowInto('', { sink })] },
      { secrets: { store: server.password } },
    );
    const send = async (...records) =>
      checkedCounts((await stream.newHandler()(eventOf(records))).flows[0].counts);
    return { send, parked: stream.parked };
  }

  /** An append Flow on tables that it has just made, and given the first and the last message. */
  async function appended() {
    for (const table of ['ledger_events', 'wormhole_positions'])
      await server.query(`drop table ${table}`).catch(() => {});
    const flow = await opened();
    expect(await flow.send(FIRST, LAST)).toEqual({ written: 4 });
    return flow;
  }

  test('is written in a format that has a fixture', async () => {
    await appended();
    const rows = await server.query(`select ${columns} from wormhole_positions`);
    recordIfAsked(`ledger-${system}`, { definition: await definition?.(server), columns, rows });
    const frozen = fixturesOf(`ledger-${system}`).flatMap(([, fixture]) => fixture.rows);
    expect(frozen.map(([, , format]) => format)).toContain(rows[0][2]);
  });

  test('forgets old positions, and refuses their messages', async () => {
    const { send } = await appended();
    const { send: sendKeeping } = await opened({ keepPositionsDays: 1 });
    expect(await sendKeeping({ ...HOLE, timestamp: Date.now() })).toEqual({ written: 2 });
    expect(await server.query('select format from wormhole_positions')).toHaveLength(2);
    expect(await send(FIRST)).toEqual({ deadLettered: 2 });
  });

  test.each(fixturesOf(`ledger-${system}`))(
    'of release %s stops duplicates, and a later format parks',
    async (_release, fixture) => {
      const { send, parked } = await appended();
      await server.query(
        fixture.definition ? 'drop table wormhole_positions' : 'delete from wormhole_positions',
      );
      if (fixture.definition) await server.query(fixture.definition);
      for (const row of fixture.rows)
        await server.query(
          `insert into wormhole_positions (${fixture.columns}) values ('${row.join("', '")}')`,
        );
      expect(await send(FIRST, HOLE, LAST)).toEqual({ stale: 4, written: 2 });

      await server.query('update wormhole_positions set format = 99');
      expect(await send(FIRST)).toEqual({ parked: 2 });
      expect(await parked()).toMatchObject([{ reason: expect.stringMatching(LATER_FORMAT) }]);
    },
  );
});
