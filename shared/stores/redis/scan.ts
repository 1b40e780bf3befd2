import type { Redis } from 'ioredis';
import type { Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { joinedKey } from '../documents/keys.ts';
import { listedRow } from '../documents/listed.ts';
import type { Listing } from '../sink.ts';
import { readHashes } from './connection.ts';

const KEYS_PER_CALL = 1000;

export async function listHashes(
  client: Redis,
  { set, prefix = '' }: { readonly set?: string; readonly prefix?: string },
  { columns, keys }: Shape,
  time: TimeSettings,
  after = '0',
): Promise<Listing> {
  const [next, names] = set
    ? await client.sscan(set, after, 'COUNT', KEYS_PER_CALL)
    : await client.scan(after, 'MATCH', `${prefix.replace(/[\\*?[\]]/g, '\\$&')}*`, 'COUNT', KEYS_PER_CALL);
  const hashes = names.length > 0 ? await readHashes(client, names) : [];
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
