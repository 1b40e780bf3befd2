import type { Redis } from 'ioredis';
import type { Shape } from '../../core/changes/change.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import { at, chunks } from '../../core/collections.ts';
import { Misfit, RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { ACTIVE_FIELD, ID_FIELD } from '../../core/row.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { joinedKey, keyParts } from '../documents/keys.ts';
import { compareRecord, encodableText } from '../documents/text-records.ts';
import type { Cell } from '../documents/tree.ts';
import { storedCells } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import type { SinkTarget } from '../sink.ts';
import { belongsTo, RedisConnection, readHashes } from './connection.ts';
import { RedisLookup } from './lookup.ts';
import { listHashes } from './scan.ts';
import { sinkSettings } from './settings.ts';

/** Redis serves nobody else while a script runs. */
const ROWS_PER_CALL = 250;

interface Hash {
  readonly version: bigint;
  readonly cells: readonly Cell[];
  readonly name: string;
  readonly key: readonly (readonly [string, string])[];
  /** Fields and their values, in turn. */
  readonly present: readonly string[];
  readonly absent: readonly string[];
}

/** By the script's word for them. */
const VERDICTS: Readonly<Record<string, Verdict>> = {
  written: 'written',
  stale: 'stale',
  collision: new RowError(
    'KEY_COLLISION',
    "The hash of this name holds a row with another key. Use keySpelling: escaped, or a table whose name does not begin like another's.",
  ),
  wrongType: new Misfit('WRONG_TYPE', "The Redis key of this row's name is not a hash. Remove or rename it."),
};

/**
 * KEYS are the hashes, then the set that lists them, if there is one. ARGV are each hash's row as JSON, then the
 * options. Lua's numbers are doubles, so versions are compared as digits. Redis does not roll a script back, so
 * a row is checked before any of it is written.
 */
const GUARDED_WRITE = `
local options = cjson.decode(ARGV[#ARGV])
local list = KEYS[#ARGV]

local function order(left, right)
  local leftSign, leftDigits = string.match(left, '^(-?)0*(%d+)$')
  local rightSign, rightDigits = string.match(right, '^(-?)0*(%d+)$')
  if not rightDigits then return 1 end
  local direction = leftSign == '-' and -1 or 1
  if leftSign ~= rightSign then return direction end
  if leftDigits == rightDigits then return 0 end
  if #leftDigits ~= #rightDigits then return #leftDigits > #rightDigits and direction or -direction end
  return leftDigits > rightDigits and direction or -direction
end

local function refusal(name, row)
  local kind = redis.call('type', name).ok
  if kind == 'none' then return nil end
  if kind ~= 'hash' then return 'wrongType' end
  for _, part in ipairs(row.key) do
    if redis.call('hget', name, part[1]) ~= part[2] then return 'collision' end
  end
  local standing = order(row.version, redis.call('hget', name, '${ID_FIELD}') or '')
  if standing < 0 or (standing == 0 and not options.overwritesEqual) then return 'stale' end
end

local function write(name, row)
  if list then redis.call('sadd', list, name) end
  if options.replaces then redis.call('del', name) end
  redis.call('hset', name, unpack(row.present))
  if #row.absent > 0 then redis.call('hdel', name, unpack(row.absent)) end
  if options.expiry then redis.call('expire', name, options.expiry) else redis.call('persist', name) end
  return 'written'
end

local verdicts = {}
for index = 1, #ARGV - 1 do
  local row = cjson.decode(ARGV[index])
  verdicts[index] = refusal(KEYS[index], row) or write(KEYS[index], row)
end
return verdicts`;

export function openRedis(instance: Instance, database: string, secrets: Secrets): Store {
  const connection = new RedisConnection(instance, secrets);
  return {
    sink: (target) => new KeyedSink((shape) => hashTable(shape, target, connection)),
    lookup: (target) => new RedisLookup(target, database, connection),
    ping: async () => void (await connection.use((client) => client.ping())),
    close: async () => connection.close(),
  };
}

function hashTable(shape: Shape, target: SinkTarget, connection: RedisConnection): KeyedTable<Hash> {
  const { keyPrefix, keySpelling, listKeys, expireSeconds } = sinkSettings.parse(target.settings);
  const table = `${target.namespace.database}_${target.namespace.table}`;
  const options = JSON.stringify({
    overwritesEqual: target.overwritesEqual,
    replaces: clearsOthers(shape),
    expiry: expireSeconds?.toString(),
  });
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
      inCalls(hashes, connection, async (client, some) => {
        const names = [...some.map(({ name }) => name), ...(listKeys ? [table] : [])];
        const rows = some.map(({ version, key, present, absent }) =>
          JSON.stringify({ version: String(version), key, present, absent }),
        );
        const words = (await client.eval(
          GUARDED_WRITE,
          names.length,
          ...names,
          ...rows,
          options,
        )) as string[];
        return words.map((word) => VERDICTS[word] as Verdict);
      }),

    compare: (hashes, reading) =>
      inCalls(hashes, connection, async (client, some) => {
        const replies = await readHashes(
          client,
          some.map(({ name }) => name),
        );
        return some.map(({ key, cells }, index) => {
          const stored = replies[index];
          if (stored instanceof RowError || (stored && !belongsTo(stored, key)))
            return { kind: 'unwritable' } as const;
          return compareRecord(stored, cells, target.time, reading);
        });
      }),

    scanning: {
      placeOf: ({ name }) => name,
      // Without a prefix or a set, nothing tells the table's hashes from any others.
      list: async (after) =>
        listKeys || keyPrefix
          ? connection.use((client) =>
              listHashes(
                client,
                listKeys ? { set: table } : { prefix: `${table}_` },
                shape,
                target.time,
                after,
              ),
            )
          : undefined,
    },

    remove: async (hashes) =>
      void (await inCalls(hashes, connection, async (client, some) => {
        const names = some.map(({ name }) => name);
        return [await client.del(names), listKeys && (await client.srem(table, names))];
      })),
  };
}

/** The original marks a deleted hash with -1. */
function fieldOf({ name, value, type }: Cell): string[] {
  if (value === null) return [];
  return [name, name === ACTIVE_FIELD && value !== 1 ? '-1' : encodableText(name, value, type)];
}

async function inCalls<Answer>(
  hashes: readonly Hash[],
  connection: RedisConnection,
  call: (client: Redis, some: readonly Hash[]) => Promise<Answer[]>,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const some of chunks(hashes, ROWS_PER_CALL))
    answers.push(...(await connection.use((client) => call(client, some))));
  return answers;
}
