import pg from 'pg';
import { afterEach, expect, inject, it, onTestFinished, vi } from 'vitest';
import { InputSink } from '../../shared/engine/views/input-sink.ts';
import { Upkeep } from '../../shared/engine/views/upkeep.ts';
import { PostgresStateTable } from '../../shared/stores/postgres/state-table.ts';
import { openPostgres } from '../../shared/stores/postgres/store.ts';
import { query, uniqueName } from '../support/database.ts';
import { expectConvergence, seedsOr } from './histories.ts';
import { runHistory } from './history.ts';

afterEach(() => vi.restoreAllMocks());

function onPostgres() {
  const store = openPostgres(
    { system: 'postgresql', name: 'dw', url: inject('postgresUrl') },
    'postgres',
    {},
  );
  onTestFinished(() => store.close());
  const [prefix, schemas] = [uniqueName('v'), new Set()];
  return {
    nameOf: (seed) => `${prefix}_${seed}`,
    state: (name) => schemas.add(name) && store.viewState(name),
    nearRows: (name) => query(`select "row", n from ${name} where ums_active_ = 1`),
    async cleanUp(seed) {
      await query(`drop schema ${[...schemas]} cascade; drop table if exists ${prefix}_${seed}`);
      schemas.clear();
    },
  };
}

it("on Postgres too, the sink ends as the batch engine's answer", { timeout: 14_400_000 }, () =>
  expectConvergence(seedsOr(40), onPostgres()),
);

const REMOVALS = {
  lock() {
    const { query: send } = pg.Client.prototype;
    vi.spyOn(pg.Client.prototype, 'query').mockImplementation(function (text, ...rest) {
      return send.call(
        this,
        typeof text === 'string' ? text.replace('.head for update', '.head') : text,
        ...rest,
      );
    });
  },
  guard() {
    const { get } = PostgresStateTable.prototype;
    vi.spyOn(PostgresStateTable.prototype, 'get').mockImplementation(async function (ids) {
      const rows = [...(await get.call(this, ids))];
      return new Map(
        rows.map(([id, row]) => [
          id,
          { ...row, payload: row.payload.replace(/^\["\d+","2024/, '["-1","2024') },
        ]),
      );
    });
  },
  /** The outbox is delivered only by a writer that has just changed something. */
  drain() {
    const [{ write }, { afterBatch }] = [InputSink.prototype, Upkeep.prototype];
    let hasChanged = false;
    vi.spyOn(InputSink.prototype, 'write').mockImplementation(async function (batch) {
      const result = await write.call(this, batch);
      hasChanged ||= result.stale.size < batch.changes.length;
      return result;
    });
    vi.spyOn(Upkeep.prototype, 'afterBatch').mockImplementation(async function () {
      const mustDeliver = hasChanged;
      hasChanged = false;
      if (mustDeliver) await afterBatch.call(this);
    });
  },
};

it.each(Object.keys(REMOVALS))(
  'without the %s, some history ends in a wrong table',
  { timeout: 300_000 },
  async (part) => {
    const world = onPostgres();
    REMOVALS[part]();
    let isWrong = false;
    for (let seed = 1; seed <= 400 && !isWrong; seed++) {
      // An error is not yet a wrong table.
      const { found, wanted } = await runHistory(seed, world).catch(() => ({}));
      isWrong = JSON.stringify(found) !== JSON.stringify(wanted);
    }
    expect(isWrong).toBe(true);
  },
);
