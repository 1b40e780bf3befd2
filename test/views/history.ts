import { MemoryTable } from '../../cli/testing/memory-table.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { Decimal } from '../../shared/core/values/decimal.ts';
import { momentMs } from '../../shared/spec/fields.ts';
import { fieldsOf, recordOf, ums } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { batchRows } from './oracles/batch.ts';
import { FIELDS, randomQuery, START, TABLES } from './random-queries.ts';
import { CRASHES, newWriter } from './writer.ts';

/** One seeded history: a random query, random changes, and every way in which their delivery can go wrong. */

const READS_CLOCK = /current_timestamp|now\(/;
const COLUMNS = fieldsOf(FIELDS).map(({ name, type }) => ({ name, type: { kind: type } }));

function randomChanges({ below, pick, chance }) {
  const orNull = (value) => (chance(0.15) ? null : value);
  const newest = Object.fromEntries(TABLES.map((table) => [table, new Map()]));
  // Some are long enough for a walk to be taken up in the middle, and to be left again.
  const [length, keys] = chance(0.15) ? [60 + below(120), 30] : [10 + below(50), 7];
  const records = Array.from({ length }, (_, version) => {
    const [table, id] = [pick(TABLES), below(keys)];
    const row = [
      id,
      orNull(below(4)),
      orNull(below(6)),
      orNull(pick(['x', 'y', 'zz'])),
      orNull(pick(['1', '2.0', '2.50', '3.25'])),
    ];
    const operation = chance(0.2) ? 'd' : 'u';
    if (operation === 'd') newest[table].delete(id);
    else newest[table].set(id, row.with(4, row[4] && Decimal.parse(row[4])));
    const cells = operation === 'd' && chance(0.5) ? [id, null, null, null, null] : row;
    return recordOf(
      ums(FIELDS, [[operation, version, ...cells]], { namespace: `kafka.local.shop.${table}` }),
      version,
    );
  });
  const tables = TABLES.map((table) => [
    table,
    { columns: COLUMNS, rows: [...newest[table].values()].sort(([left], [right]) => left - right) },
  ]);
  return { records, tables: Object.fromEntries(tables) };
}

function defineView(name, sql, isSinkNear) {
  const columns = Object.fromEntries(fieldsOf(FIELDS).map(({ name: column, type }) => [column, type]));
  const inputs = Object.fromEntries(
    TABLES.map((table) => [table, { source: `kafka.local.shop.${table}`, keys: ['id'], columns }]),
  );
  const sink = {
    namespace: `postgresql.${isSinkNear ? 'dw' : 'far'}.postgres.${name}`,
    keys: ['row'],
    createTable: true,
  };
  const instances = ['dw', 'far'].map((own) => ({
    system: 'postgresql',
    name: own,
    url: 'postgres://postgres@127.0.0.1',
  }));
  return defineFlows(
    manifestSchema.parse({
      project: 'shop',
      instances,
      flows: [{ name, kind: 'view', inputs, sql, state: 'postgresql.dw.postgres', sink }],
    }),
  )[0];
}

/** `world` gives each view's `state`, and if the sink can be beside that, reads it with `nearRows`. Resolves to both answers. */
export async function runHistory(seed, world) {
  const random = seededRandom(seed);
  const { records, tables } = randomChanges(random);
  const [sql, name, farSink] = [randomQuery(random), world.nameOf(seed), new MemoryTable()];
  const isSinkNear = random.chance(0.5) && Boolean(world.nearRows);
  const time = { nowMs: momentMs(START) };
  const writerOf = (query, crashesAt = () => false) =>
    newWriter(defineView(name, query, isSinkNear), { ...world, farSink, time }, crashesAt);
  const deliverAll = async (query, batches, options) => {
    const racing = Array.from({ length: 1 + random.below(3) }, async () => {
      for (let [batch, writer] = [batches.shift(), undefined]; batch; batch = batches.shift()) {
        writer ??= writerOf(query, (point) => CRASHES.includes(point) && random.chance(0.04));
        time.nowMs += random.below(4) * 30_000;
        const ticks = !options && READS_CLOCK.test(query) && random.chance(0.3);
        if ((await writer.deliver(batch, options)) && (!ticks || (await writer.tick()))) continue;
        writer = undefined;
        batches.splice(random.below(batches.length + 1), 0, batch);
      }
    });
    const failed = (await Promise.allSettled(racing)).find(({ status }) => status === 'rejected');
    if (failed) throw new Error(`Seed ${seed}: ${failed.reason.message}\n${query}`);
  };

  const batches = random.split(random.shuffle([...records, ...records.filter(() => random.chance(0.3))]), 20);
  if (random.chance(0.25)) {
    await deliverAll(randomQuery(random), batches.splice(0, random.below(batches.length)));
    const upkeep = await writerOf(sql).upkeep();
    await upkeep.adopt();
    await deliverAll(sql, batches.splice(0, random.below(batches.length)), { isBackfill: true });
    await Promise.all([upkeep.catchUp(), deliverAll(sql, batches)]);
  }
  await deliverAll(sql, batches);
  time.nowMs += random.below(8) * 30_000;
  // Without a deadline, the batches alone have to leave the right table.
  if (READS_CLOCK.test(sql)) await writerOf(sql).tick();

  const found = isSinkNear
    ? await world.nearRows(name)
    : farSink.liveRows.map((cells) => ['row', 'n'].map((column) => cells.get(column).text));
  return { seed, sql, found: found.sort(), wanted: (await batchRows(sql, tables, time)).sort() };
}
