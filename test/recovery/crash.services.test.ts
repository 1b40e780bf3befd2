import { setTimeout } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../shared/core/ports.ts';
import { startPostgres, waitUntil } from '../services/servers.ts';
import { query } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { keysUnder } from '../support/objects.ts';
import { openPlatform } from '../support/platform.ts';

const KEYS = 700;
const ROWS_PER_BATCH = 200;

const changeAt = (version) => [version % 11 === 0 ? 'd' : 'u', version, version % KEYS, `${version}.25`];
const rowOf = ([operation, version, id, price]) =>
  [id, price, version, operation === 'd' ? 0 : 1].map(String);

it.each(['upsert', 'append'])(
  'an %s converges after Postgres is killed under load, and a Job rebuilds it identically',
  { timeout: 180_000 },
  async (mode) => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    const platform = await openPlatform({
      instances: [{ system: 'postgresql', name: 'own', url: server.url }],
      instance: 'own',
      sink: { mode },
      ports: { clock: systemClock },
    });
    const rows = (columns) => query(`select ${columns} from ${platform.name} order by ums_id_`, server.url);

    const changes = [];
    const outcomes = { written: 0, parked: 0 };
    let isLoading = true;
    async function load() {
      while (isLoading) {
        const batch = Array.from({ length: ROWS_PER_BATCH }, (_, index) =>
          changeAt(changes.length + index + 1),
        );
        changes.push(...batch);
        const { written = 0, parked = 0 } = await platform.write(ums('id:int, price:decimal', batch));
        outcomes.written += written;
        outcomes.parked += parked;
        if (parked) await setTimeout(200);
      }
    }
    const loads = Promise.all([load(), load()]);
    await waitUntil('rows are landing', () => outcomes.written >= 10 * ROWS_PER_BATCH);
    await server.crash();
    await waitUntil('rows are parked', () => outcomes.parked >= 10 * ROWS_PER_BATCH);
    await server.start();
    isLoading = false;
    await loads;

    // Each pass stands for one tick of the recovery function's timer.
    const isDrained = () =>
      platform.drain().then(async () => (await keysUnder(platform.objects, 'parked/')).length === 0);
    await waitUntil('nothing is parked', isDrained, 120_000);
    const expected = mode === 'append' ? changes : changes.slice(-KEYS);
    expect(await rows('id, price, ums_id_, ums_active_')).toEqual(expected.map(rowOf));

    const converged = await rows('*');
    await query(`drop table ${platform.name}`, server.url);
    expect(await platform.runJob({})).toMatchObject({ state: 'done', counts: { read: changes.length } });
    expect(await rows('*')).toEqual(converged);
  },
);
