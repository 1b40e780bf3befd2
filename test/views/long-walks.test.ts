import { expect, it } from 'vitest';
import { datetimeOfWallMs } from '../../shared/core/values/calendar.ts';
import { recordOf, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { seedsOr } from './histories.ts';
import { memoryView } from './memory-view.ts';
import { batchRows } from './oracles/batch.ts';

const SOURCE = 'kafka.local.shop.a';
const TYPES = { id: 'int', v: 'int', ts: 'datetime' };
const COLUMNS = Object.entries(TYPES).map(([name, kind]) => ({ name, type: { kind } }));
const matching = (clauses) =>
  `select began, n from a match_recognize (order by ts, id measures first(id) as began, sum(id) as n ${clauses})`;

const QUERIES = [
  "select session_window.start as began, sum(id) as n from a group by session_window(ts, '6 minutes')",
  matching('after match skip past last row pattern (A{3})'),
  matching('after match skip past last row pattern (A B+ C) define B as v >= prev(v, 2), C as v > 1'),
  matching(
    'after match skip to last B pattern (A X*? B) within interval 40 minutes define A as v > 5, B as v = 0',
  ),
  matching('pattern (A X*? B) define A as v = 9, B as v = 0 and prev(v) > 5'),
  'select a.id as began, sum(b.id) as n from a left join a b on b.ts between a.ts and timestampadd(minute, a.v * a.v * a.v, a.ts) group by a.id',
];

/** One partition is many times longer than a read, so that a batch is mended in several stretches. */
it('a long partition has the batch answer after every batch', { timeout: 7_200_000 }, async () => {
  for (const seed of seedsOr(18)) {
    const { below, chance } = seededRandom(seed);
    const [sql, rows] = [QUERIES[seed % QUERIES.length], new Map()];
    const view = memoryView({
      inputs: { a: { source: SOURCE, keys: ['id'], columns: TYPES } },
      sql,
      keys: ['began'],
    });
    const writer = view.writer();
    for (let version = 0; version < 15; version++) {
      const ids = new Set(Array.from({ length: version === 0 ? 400 : 1 + below(12) }, () => below(300)));
      const changes = [...ids].map((id) => {
        const [row, isDelete] = [[id, below(10), datetimeOfWallMs(below(900) * 60_000)], chance(0.2)];
        isDelete ? rows.delete(id) : rows.set(id, row);
        return [isDelete ? 'd' : 'u', version, ...row];
      });
      await writer.deliver([recordOf(ums('id:int, v:int, ts:datetime', changes, { namespace: SOURCE }))]);
      const wanted = await batchRows(sql, { a: { columns: COLUMNS, rows: [...rows.values()] } });
      expect(view.rows(['began', 'n']), `Seed ${seed}, batch ${version}: ${sql}`).toEqual(wanted.sort());
    }
  }
});
