import type { Redis } from 'ioredis';
import type { Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { Outage, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { joinedKey } from '../documents/keys.ts';
import { listedRow } from '../documents/listed.ts';
import type { Listing } from '../sink.ts';
import type { Servers } from './servers.ts';
import { readHashes } from './values.ts';

const KEYS_PER_CALL = 1000;

export async function listHashes(
  { client, primaries }: Servers,
  { set, prefix = '' }: { readonly set?: string; readonly prefix?: string },
  { columns, keys }: Shape,
  time: TimeSettings,
  after = '0',
): Promise<Listing> {
  const [next, names] = set
    ? await client.sscan(set, after, 'COUNT', KEYS_PER_CALL)
    : await scanEach(primaries(), `${prefix.replace(/[\\*?[\]]/g, '\\$&')}*`, after);
  const hashes = await readHashes(client, names);
  const rows = names.flatMap((name, index) => {
    const hash = hashes[index];
    if (!hash || hash instanceof RowError) return [];
    const key = keys.map((position) => hash.get(at(columns, position).name) ?? '');
    // Another table's name may begin like this one's.
    const isOwn =
      set ||
      (['escaped', 'original'] as const).some((spelling) => name === prefix + joinedKey(key, spelling));
    return isOwn ? listedRow(name, key, (field) => hash.get(field), time) : [];
  });
  return { rows, next: next === '0' ? undefined : next };
}

/** A cursor is good only on its own server, so it goes with that server's address. As with SCAN, "0" begins and ends. */
async function scanEach(
  primaries: readonly Redis[],
  pattern: string,
  after: string,
): Promise<[string, string[]]> {
  const byAddress = new Map(
    primaries.map((primary) => [`${primary.options.host}:${primary.options.port}`, primary]),
  );
  const addresses = [...byAddress.keys()].sort();
  const [cursor = '0', address = at(addresses, 0)] = after.split('@');
  const primary = byAddress.get(address);
  if (!primary)
    throw new Outage(
      'REDIS_FAILOVER',
      'A primary was replaced while its keys were listed. Start the Job again.',
    );
  const [next, names] = await primary.scan(cursor, 'MATCH', pattern, 'COUNT', KEYS_PER_CALL);
  const nextAddress = next === '0' ? addresses[addresses.indexOf(address) + 1] : address;
  return [nextAddress ? `${next}@${nextAddress}` : '0', names];
}
