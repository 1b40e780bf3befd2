import { at, getOrCreate, groupBy, lastResult } from '../../core/collections.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { type Erasure, ErasureLog, hasBegunErasing } from '../../storage/erasure-log.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { UnknownFormat } from '../../storage/stored-format.ts';
import { stateOutage } from '../../storage/table-state.ts';
import type { Found } from './find-rows.ts';
import { type KeySet, keyDigest } from './key-set.ts';
import { SourceWatch } from './sighting.ts';

/** The keys that have been erased from one table, by the same columns. */
export interface ErasedKeys {
  readonly watch: SourceWatch;
  readonly keys: KeySet;
  /** Hears of each record that has one of them, as it was before it was changed. */
  readonly onFound?: (record: KafkaRecord, found: Found) => void;
}

export interface ErasurePorts {
  readonly objects?: ObjectStore;
  readonly table?: ItemTable;
  /** For how long what is known of erasures may be used without asking again. An erasure waits for longer than this. */
  readonly erasuresCacheMs?: number;
  /** For the erasure itself, which needs the rows to find where they went. */
  readonly showsErased?: boolean;
}

interface Known {
  readonly log: ErasureLog;
  readonly keysOf: (erasures: readonly Erasure[]) => ErasedKeys[];
  last?: { readonly keys: readonly ErasedKeys[]; readonly readMs: number };
}

const known = new WeakMap<ObjectStore, Map<string, Known>>();

/** While S3 fails, no erasure can be added, so what was known holds. @throws Outage if nothing was, and there may be some. */
export async function erasedKeysOf(
  project: string,
  { objects, table, erasuresCacheMs = 0, showsErased }: ErasurePorts,
): Promise<readonly ErasedKeys[]> {
  if (!objects || showsErased) return [];
  const projects = getOrCreate(known, objects, () => new Map<string, Known>());
  const own = getOrCreate(
    projects,
    project,
    (): Known => ({ log: new ErasureLog(objects, project), keysOf: lastResult(keysOf) }),
  );
  const readMs = performance.now();
  if (own.last && readMs - own.last.readMs < erasuresCacheMs) return own.last.keys;
  try {
    own.last = { keys: own.keysOf(await own.log.all()), readMs };
  } catch (error) {
    if (error instanceof UnknownFormat) throw stateOutage(error);
    if (!own.last && (!table || (await hasBegunErasing(table, project)))) throw stateOutage(error);
  }
  return own.last?.keys ?? [];
}

function keysOf(erasures: readonly Erasure[]): ErasedKeys[] {
  const groups = groupBy(erasures, ({ source, columns }) => JSON.stringify([source, columns]));
  return [...groups.values()].map((alike) => ({
    watch: new SourceWatch(at(alike, 0).source),
    keys: rememberedKeys(alike),
  }));
}

/** For erasures by the same columns. */
export function rememberedKeys(erasures: readonly Erasure[]): KeySet {
  const { columns, salt } = at(erasures, 0);
  const digests = new Set(erasures.flatMap((own) => own.digests));
  return { columns, has: (texts) => digests.has(keyDigest(salt, texts)) };
}
