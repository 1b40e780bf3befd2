import { ID_FIELD } from '../../core/row.ts';
import type { Client } from './servers.ts';

export interface Hash {
  readonly version: bigint;
  readonly name: string;
  readonly key: readonly (readonly [string, string])[];
  /** Fields and their values, in turn. */
  readonly present: readonly string[];
  readonly absent: readonly string[];
}

export interface WriteOptions {
  readonly overwritesEqual: boolean;
  readonly replaces: boolean;
  readonly expiry: string | undefined;
  readonly waits: boolean;
}

export type Outcome = 'written' | 'stale' | 'collision' | 'wrongType';

/**
 * KEYS are the hashes. ARGV are each hash's row as JSON, then the
 * options. Lua's numbers are doubles, so versions are compared as digits. Redis does not roll a script back, so
 * a row is checked before any of it is written.
 */
const GUARDED_WRITE = `
local options = cjson.decode(ARGV[#ARGV])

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
  local stored = redis.call('hget', name, '${ID_FIELD}')
  local standing = order(row.version, stored or '')
  if standing > 0 or (standing == 0 and options.overwritesEqual) then return nil end
  -- WAIT covers only this connection's writes, and an earlier try may have left the row unconfirmed.
  if options.waits then redis.call('hset', name, '${ID_FIELD}', stored) end
  return 'stale'
end

local function write(name, row)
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

/** In a cluster, a script's keys have to share a slot, so each row has a call of its own. */
export async function writeHashes(
  client: Client,
  hashes: readonly Hash[],
  options: WriteOptions,
): Promise<Outcome[]> {
  const calls = client.isCluster ? hashes.map((hash) => [hash]) : [hashes];
  return (await Promise.all(calls.map((some) => runScript(client, some, options)))).flat();
}

function runScript(client: Client, hashes: readonly Hash[], options: WriteOptions): Promise<Outcome[]> {
  const rows = hashes.map(({ version, key, present, absent }) =>
    JSON.stringify({ version: String(version), key, present, absent }),
  );
  const values = [...hashes.map(({ name }) => name), ...rows, JSON.stringify(options)];
  return client.eval(GUARDED_WRITE, hashes.length, ...values) as Promise<Outcome[]>;
}
