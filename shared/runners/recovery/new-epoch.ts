import { MAX_EPOCH } from '../../core/changes/versions.ts';
import { ConfigurationError } from '../../core/errors.ts';
import { formatNamespace, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { suggestion } from '../../core/suggest.ts';
import { wentBackwards } from '../../engine/cautions.ts';
import type { AnyFlow } from '../../spec/flow.ts';
import { declaredSource, type Manifest } from '../../spec/manifest.ts';
import { fromStoredName, storedName } from '../../spec/mirror.ts';
import type { Source } from '../../spec/source.ts';
import { inputsOf } from '../../spec/view.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { readSetAside, setAsidePrefix, tablesWithSetAside } from '../../storage/set-aside.ts';

/**
 * The Flow's source, with an epoch that ranks the rows whose ids went backwards, and all later ones, above the
 * stored rows. A time is better than a number, because it also ranks the records that are in the backup already.
 * @throws ConfigurationError if no row waits for one.
 */
export async function withNewEpoch(
  manifest: Manifest,
  flowName: string,
  objects: ObjectStore,
): Promise<Source> {
  const { project, flows } = manifest;
  const flow = flows.find(({ name }) => name === flowName);
  const names = flows.map(({ name }) => name);
  if (!flow) throw new ConfigurationError(`There is no Flow "${flowName}".${suggestion(flowName, names)}`);
  const starts = new Map<Source | undefined, number>();
  const own = new Set<Source | undefined>();
  for (const other of flows)
    for await (const [name, namespace] of holdersWithSources(project, other, objects)) {
      const source = declaredSource(manifest, namespace);
      const prefix = setAsidePrefix('parked', project, name);
      starts.set(
        source,
        await firstBackwardMs(objects, prefix, starts.get(source) ?? Number.POSITIVE_INFINITY),
      );
      if (other === flow) own.add(source);
    }
  const [source, startMs = Number.POSITIVE_INFINITY] =
    [...starts].find(([one, timeMs]) => own.has(one) && Number.isFinite(timeMs)) ?? [];
  if (!source || !Number.isFinite(startMs))
    throw new ConfigurationError(
      `Flow "${flowName}" has no parked row whose id went backwards, so it needs no new epoch.`,
    );
  return { ...source, epoch: nextEpoch(source, new Date(startMs).toISOString()) };
}

/** A mirror's table may have a source of its own, and a view's input has. */
async function* holdersWithSources(
  project: string,
  flow: AnyFlow,
  objects: ObjectStore,
): AsyncIterable<[name: string, namespace: string]> {
  const { name } = flow;
  if (flow.kind === 'view') {
    for (const [table, { source }] of inputsOf(flow)) yield [storedName({ flow: name, table }), source];
    return;
  }
  const { source } = flow;
  yield [name, source];
  for await (const holder of tablesWithSetAside(objects, 'parked', project, name)) {
    const table = fromStoredName(holder).table?.split('.').at(-1) ?? WILDCARD;
    const whole = namespaceOf(source);
    yield [holder, whole.table === WILDCARD ? formatNamespace({ ...whole, table }) : source];
  }
}

function nextEpoch({ epoch = 0 }: Source, start: string): Source['epoch'] {
  const next =
    typeof epoch !== 'number' ? [...new Set([...epoch, start])].sort() : epoch === 0 ? [start] : epoch + 1;
  if ((typeof next === 'number' ? next : next.length) <= MAX_EPOCH) return next;
  throw new ConfigurationError(
    `The source has had all its ${MAX_EPOCH} epochs. Set its epoch to 0, and fill a new table from a new snapshot.`,
  );
}

/** The least Kafka timestamp of such a row, if it is below `knownMs`. */
async function firstBackwardMs(objects: ObjectStore, prefix: string, knownMs: number): Promise<number> {
  let firstMs = knownMs;
  for await (const { key } of objects.list(prefix)) {
    // A key begins with the timestamp of its first record.
    if (Number.parseInt(key.slice(prefix.length), 10) > firstMs) break;
    for (const entry of (await readSetAside(objects, key))?.entries ?? [])
      if (wentBackwards(entry)) firstMs = Math.min(firstMs, Math.max(entry.record.timestamp, 0));
  }
  return firstMs;
}
