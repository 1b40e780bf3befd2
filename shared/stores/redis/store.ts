import type { Shape } from '../../core/changes/change.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import { at, chunks } from '../../core/collections.ts';
import { Misfit, RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { joinedKey, keyParts } from '../documents/keys.ts';
import { compareRecord, encodableText } from '../documents/text-records.ts';
import type { Cell } from '../documents/tree.ts';
import { storedCells } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import { type SinkTarget, uncompared } from '../sink.ts';
import { RedisConnection } from './connection.ts';
import { type Hash, type Outcome, writeHashes } from './guarded-write.ts';
import { RedisLookup } from './lookup.ts';
import { listHashes } from './scan.ts';
import type { Servers } from './servers.ts';
import { sinkSettings } from './settings.ts';
import { belongsTo, readHashes } from './values.ts';

/** Redis serves nobody else while a script runs. */
const ROWS_PER_CALL = 250;

interface Entry extends Hash {
  readonly cells: readonly Cell[];
}

const COLLISION = new RowError(
  'KEY_COLLISION',
  "The hash of this name holds a row with another key. Use keySpelling: escaped, or a table whose name does not begin like another's.",
);

const VERDICTS: Readonly<Record<Outcome, Verdict>> = {
  written: 'written',
  stale: 'stale',
  collision: COLLISION,
  wrongType: new Misfit('WRONG_TYPE', "The Redis key of this row's name is not a hash. Remove or rename it."),
};

export function openRedis(instance: Instance, database: string, secrets: Secrets): Store {
  const connection = new RedisConnection(instance, secrets);
  return {
    sink: (target) => new KeyedSink((shape) => hashTable(shape, target, connection)),
    lookup: (target) => new RedisLookup(target, database, connection),
    ping: async () =>
      void (await connection.use(({ primaries }) =>
        Promise.all(primaries().map((primary) => primary.ping())),
      )),
    close: async () => connection.close(),
  };
}

function hashTable(shape: Shape, target: SinkTarget, connection: RedisConnection): KeyedTable<Entry> {
  const { keyPrefix, keySpelling, listKeys, expireSeconds } = sinkSettings.parse(target.settings);
  const table = `${target.namespace.database}_${target.namespace.table}`;
  const options = {
    overwritesEqual: target.overwritesEqual,
    replaces: clearsOthers(shape),
    expiry: expireSeconds?.toString(),
    waits: connection.address.replicas > 0,
  };
  return {
    encode(change) {
      const [parts, cells] = [keyParts(shape, change), storedCells(shape, change)];
      const key = shape.keys.map((index, part) => [at(shape.columns, index).name, at(parts, part)] as const);
      const name = (keyPrefix ? `${table}_` : '') + joinedKey(parts, keySpelling);
      // The last value of a field wins, so the key is stored as the hash's name spells it.
      const present = [...cells.flatMap(fieldOf), ...key.flat()];
      const absent = cells.flatMap((cell) => (cell.value === null ? cell.name : []));
      return { version: change.version, cells, name, key, present, absent };
    },

    write: (hashes) =>
      inCalls(hashes, connection, async (servers, some) => {
        const outcomes = await writeHashes(servers.client, some, options);
        // The set is in another slot. A row that an earlier try wrote and did not list is stale now.
        const own = some.filter((_, index) => outcomes[index] === 'written' || outcomes[index] === 'stale');
        if (listKeys && own.length > 0)
          await servers.client.sadd(
            table,
            own.map(({ name }) => name),
          );
        await connection.replicate(servers);
        return outcomes.map((outcome) => VERDICTS[outcome]);
      }),

    compare: (hashes, reading) =>
      inCalls(hashes, connection, async ({ client }, some) => {
        const replies = await readHashes(
          client,
          some.map(({ name }) => name),
        );
        return some.map(({ key, cells }, index) => {
          const stored = replies[index];
          if (stored instanceof RowError) return uncompared(stored);
          if (stored && !belongsTo(stored, key)) return uncompared(COLLISION);
          return compareRecord(stored, cells, target.time, reading);
        });
      }),

    scanning: {
      placeOf: ({ name }) => name,
      // Without a prefix or a set, nothing tells the table's hashes from any others.
      list: async (after) =>
        listKeys || keyPrefix
          ? connection.use((servers) =>
              listHashes(
                servers,
                listKeys ? { set: table } : { prefix: `${table}_` },
                shape,
                target.time,
                after,
              ),
            )
          : undefined,
    },

    remove: async (hashes) =>
      void (await inCalls(hashes, connection, async (servers, some) => {
        const names = some.map(({ name }) => name);
        await Promise.all(names.map((name) => servers.client.del(name)));
        if (listKeys) await servers.client.srem(table, names);
        await connection.replicate(servers);
        return [];
      })),
  };
}

/** The original marks a deleted hash with -1. */
function fieldOf({ name, value, type }: Cell): string[] {
  if (value === null) return [];
  return [name, name === ACTIVE_FIELD && value !== 1 ? '-1' : encodableText(name, value, type)];
}

async function inCalls<Answer>(
  hashes: readonly Entry[],
  connection: RedisConnection,
  call: (servers: Servers, some: readonly Entry[]) => Promise<Answer[]>,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const some of chunks(hashes, ROWS_PER_CALL))
    answers.push(...(await connection.use((servers) => call(servers, some))));
  return answers;
}
