import type { Caution } from '../core/changes/cautions.ts';
import type { Schema } from '../core/changes/change.ts';
import { getOrCreate } from '../core/collections.ts';
import { namesOneTable, tableAddress } from '../core/namespace.ts';
import { OPERATION_FIELD, SYSTEM_FIELDS } from '../core/row.ts';
import { detached } from '../core/values/text.ts';
import { columnIndex } from '../core/values/types.ts';
import { ums } from '../formats/ums/format.ts';
import { hasParts } from '../spec/flow.ts';
import { type Renames, renamedAmong, renamesOf } from '../spec/renames.ts';
import { originTableOf } from '../spec/source.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import { TableState } from '../storage/table-state.ts';
import type { CompiledFlow } from './compiled-flow.ts';
import { type Delivery, hasRows } from './flow-batch.ts';

/** Notices the columns that a Flow's source gains and loses, which is all that a renamed one looks like. */

export interface ColumnChange {
  /** The event time of the first message that showed it. */
  readonly at: string;
  readonly appeared: readonly string[];
  readonly vanished: readonly string[];
}

interface Sighting {
  /** In lower case, and sorted. */
  readonly columns: readonly string[];
  readonly since: string;
  /** It is of a snapshot of Postgres, which has the generated columns that its log lacks. */
  readonly isSnapshot?: boolean;
}

interface KeptChange extends ColumnChange {
  /** No streamed change ever had the vanished columns. */
  readonly followsSnapshot?: boolean;
}

interface History extends Sighting {
  /** The latest first. */
  readonly changes: readonly KeptChange[];
}

interface Noticed {
  readonly cautions: readonly Caution[];
  /** All that are kept, if there is a new one. */
  readonly columnChanges?: readonly ColumnChange[];
}

/** They are part of an item that each batch writes, and pays for by size. */
const MAX_CHANGES = 5;
const MAX_NAMES = 20;

const NOTHING: Noticed = { cautions: [] };
const histories = new WeakMap<CompiledFlow, History>();
const namesOfSchemas = new WeakMap<Schema, readonly string[]>();

/** Only a change, or the first batch of a process, costs a request. If that fails, a later batch notices the change. */
export async function noticeColumns(
  flow: CompiledFlow,
  deliveries: readonly Delivery[],
  objects: ObjectStore,
): Promise<Noticed> {
  if (flow.forwards || flow.parksAll || !namesOneTable(flow.source) || hasParts(flow.definition.flow))
    return NOTHING;
  const { project, flow: settings, source } = flow.definition;
  const renames = renamesOf(source.renames, originTableOf(source));
  const sightings = sightingsIn(deliveries);
  const follow = (history: History | undefined): History | undefined =>
    sightings.reduce((own, sighting) => withSighting(own, sighting, renames), history);
  if (follow(histories.get(flow)) === histories.get(flow)) return NOTHING;
  try {
    const state = new TableState<History>(objects, project, 'columns', [
      settings.name,
      tableAddress(flow.source),
    ]);
    const before = await state.get();
    const after = follow(before) as History;
    if (after !== before) await state.put(after);
    histories.set(flow, after);
    const isOfDatabase = source.format !== ums.name;
    const fresh = after.changes.filter((change) => !before?.changes.includes(change));
    return fresh.length === 0
      ? NOTHING
      : {
          columnChanges: after.changes.map(({ at, appeared, vanished }) => ({ at, appeared, vanished })),
          cautions: fresh.flatMap((own) => cautionsOf(own, after, isOfDatabase)),
        };
  } catch {
    return NOTHING;
  }
}

/** The first message of each run that has the same columns. A delete, or a format that leaves out nulls, says nothing. */
function sightingsIn(deliveries: readonly Delivery[]): Sighting[] {
  const sightings: Sighting[] = [];
  let last: Schema | undefined;
  for (const delivery of deliveries) {
    if (!hasRows(delivery) || delivery.content.columns.absent) continue;
    const { columns: schema, rows, timeOf, order } = delivery.content;
    const isSnapshot = order?.snapshot && order.scale === 'lsn' ? true : undefined;
    const isSameKind = isSnapshot === sightings.at(-1)?.isSnapshot;
    if (schema === last && isSameKind) continue;
    const operation = columnIndex(schema, OPERATION_FIELD);
    const position = rows.findIndex((row) => Array.isArray(row) && row[operation] !== 'd');
    const since = position < 0 ? undefined : timeOf(position);
    if (since === undefined) continue;
    last = schema;
    const columns = getOrCreate(namesOfSchemas, schema, () => namesIn(schema));
    if (!isSameKind || !areEqual(columns, sightings.at(-1)?.columns ?? []))
      sightings.push({ columns, since, isSnapshot });
  }
  return sightings;
}

function namesIn(schema: Schema): readonly string[] {
  return schema
    .map(({ name }) => detached(name.toLowerCase()))
    .filter((name) => !SYSTEM_FIELDS.includes(name))
    .sort();
}

function areEqual(left: readonly string[], right: readonly string[]): boolean {
  return left.length === right.length && left.every((name, index) => name === right[index]);
}

/** The same object, unless the columns have changed. A partition that lags still has messages from before a change. */
function withSighting(
  history: History | undefined,
  sighting: Sighting,
  renames: Renames,
): History | undefined {
  if (!history) return { ...sighting, changes: [] };
  const { columns, since, isSnapshot } = sighting;
  // Once the log has shown all these columns, one that vanishes has been dropped.
  if (areEqual(columns, history.columns))
    return history.isSnapshot && !isSnapshot ? { ...history, isSnapshot } : history;
  if (since < history.since) return history;
  const known = new Set(renamedAmong(history.columns, renames).map((name) => name.toLowerCase()));
  const present = new Set(columns);
  const appeared = columns.filter((name) => !known.has(name)).slice(0, MAX_NAMES);
  const vanished = [...known].filter((name) => !present.has(name)).slice(0, MAX_NAMES);
  const [last] = history.changes;
  const goesBack = last && areEqual(appeared, last.vanished) && areEqual(vanished, last.appeared);
  if (appeared.length + vanished.length === 0 || (goesBack && since === history.since)) return history;
  const change = {
    at: since,
    appeared,
    vanished,
    ...(history.isSnapshot && !isSnapshot && { followsSnapshot: true }),
  };
  return { ...sighting, changes: [change, ...history.changes].slice(0, MAX_CHANGES) };
}

/** Unless a database sends them, columns that come and go are a producer's habit. */
function cautionsOf(
  { appeared, vanished, followsSnapshot }: KeptChange,
  { changes }: History,
  isOfDatabase: boolean,
): Caution[] {
  if (followsSnapshot && appeared.length === 0)
    return vanished.map((name) => `NOT_STREAMED:${name}` as const);
  return appeared.flatMap((name): Caution[] => {
    const cameBack = changes.some((change) => change.vanished.includes(name));
    if (cameBack) return isOfDatabase ? [`COLUMN_CAME_BACK:${name}`] : [];
    return vanished.length > 0 ? [`MAYBE_RENAMED:${name}`] : [];
  });
}
