import { canal, dms, json, maxwell, UNAVAILABLE } from '../support/changes.ts';
import { binlog, postgres, START_MS } from '../support/log-events.ts';
import { recordOf, ums } from '../support/messages.ts';

export const PARTITIONS = [0, 1];

const COLUMNS = { id: 'int', qty: 'int', note: 'string' };
const SECONDS_APART = 10;

const cells = ({ id, qty, note }) => ({ id, qty, note });
const seconds = ({ number }) => number * SECONDS_APART;
const timeMs = (change) => START_MS + seconds(change) * 1000;
const word = ({ operation }) => ({ i: 'insert', u: 'update', d: 'delete' })[operation];
const letter = ({ operation, isRead }) => (isRead ? 'r' : operation.replace('i', 'c'));

/** How each producer writes one change. One whose ids are `positions` may send a change twice. */
export const PRODUCERS = {
  ums: { format: 'ums' },
  json: { format: 'json', write: (change) => json(cells(change)), onlyInserts: true },
  'debezium on Postgres': {
    format: 'debezium',
    write: (change) =>
      postgres(
        letter(change),
        1000 + change.number * 8,
        { ...cells(change), ...(change.keepsNote && { note: UNAVAILABLE }) },
        { at: seconds(change), snapshot: change.isRead ? 'incremental' : undefined },
      ),
    positions: true,
    hasSnapshots: true,
    isPostgres: true,
  },
  'debezium on MySQL': {
    format: 'debezium',
    write: (change) =>
      binlog(letter(change), [7, 1000 + change.number * 100], cells(change), { at: seconds(change) }),
    positions: true,
    hasSnapshots: true,
  },
  canal: {
    format: 'canal',
    write: (change) => canal(word(change).toUpperCase(), [cells(change)], { es: timeMs(change) }),
  },
  maxwell: {
    format: 'maxwell',
    write: (change) =>
      maxwell(word(change), cells(change), {
        ts: timeMs(change) / 1000,
        position: `bin.000007:${1000 + change.number * 100}`,
      }),
    positions: true,
  },
  dms: {
    format: 'dms',
    write: (change) =>
      dms(word(change), cells(change), { timestamp: new Date(timeMs(change)).toISOString() }),
  },
};

export const sourceSettings = ({ format }) => (format === 'ums' ? {} : { format, columns: COLUMNS });

export const passes = ({ qty }) => qty > 0;

/** A Postgres delete goes past the filter, since its other columns may be made up. */
export const reachesUpsert = (change, { isPostgres }) =>
  passes(change) || (isPostgres && change.operation === 'd' && change.qty !== 'bad');

/** A history of changes, the order in which they are sent, and the records of each partition with their rows. */
export function produce(producer, random) {
  const changes = history(producer, random);
  const topic = PARTITIONS.map(() => []);
  const append = (partition, rows, value) =>
    topic[partition].push({ rows, record: recordOf({ value, partition }, topic[partition].length) });
  const mayRepeat = !producer.write || producer.positions;
  const repeated = changes.flatMap((change) =>
    mayRepeat && random.chance(0.2) ? [change, change] : [change],
  );
  if (producer.write) {
    for (const change of repeated) append(change.id % PARTITIONS.length, [change], producer.write(change));
    return { changes, sent: repeated, topic };
  }
  // UMS has ids of its own, so its producer can be careless of order and of partitions.
  const sent = random.shuffle(repeated);
  for (const rows of random.split(sent, 4)) {
    const tuples = rows.map(({ operation, version, id, qty, note }) => [operation, version, id, qty, note]);
    append(random.pick(PARTITIONS), rows, ums('id:int, qty:int, note:string', tuples));
  }
  return { changes, sent, topic };
}

function history(producer, random) {
  const stored = new Map();
  return Array.from({ length: 30 }, (_, number) => {
    const change = {
      number,
      version: 2n ** 53n + BigInt(number),
      operation: producer.onlyInserts ? 'i' : random.pick(['i', 'u', 'u', 'd']),
      id: random.below(6),
      qty: random.chance(0.07) ? 'bad' : random.below(5),
      note: `note ${number}`,
    };
    const before = stored.get(change.id);
    change.isRead = producer.hasSnapshots && change.operation === 'i' && random.chance(0.5);
    change.keepsNote =
      producer.isPostgres &&
      change.operation === 'u' &&
      before &&
      before.operation !== 'd' &&
      random.chance(0.6);
    if (change.keepsNote) change.note = before.note;
    if (reachesUpsert(change, producer)) stored.set(change.id, change);
    return change;
  });
}
