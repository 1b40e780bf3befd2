import pLimit from 'p-limit';
import { groupBy } from '../../../core/collections.ts';
import { ConfigurationError } from '../../../core/errors.ts';
import { pathOf, type ScanTable, scanTablesOf, useOrigin } from '../../../engine/origin/tables.ts';
import type { PipelinePorts } from '../../../engine/run-batch.ts';
import { namedInputs } from '../../../engine/views/inputs.ts';
import { flowNames, isMirror } from '../../../spec/flow.ts';
import { compares, type JobDefinition } from '../../../spec/job.ts';
import { ofTable } from '../../../spec/mirror.ts';
import type { Cursor, KeyRange } from '../../../stores/origin.ts';
import { readTableActivities } from '../../monitoring/activity.ts';
import type { Plan, Run, ScanUnit, SweptTable } from '../run.ts';
import type { RunStore } from '../run-store.ts';
import { tablesInBackup } from '../tables-in-backup.ts';

/** A larger table has larger units, so that its plan is still made in time. */
const MAX_UNITS_OF_A_TABLE = 2000;
const PARALLEL_TABLES = 4;
const NO_ORIGIN = "No origin has it, or the origin's user may not see it";
const IF_DROPPED = ". If the source has dropped it, list it in tables.exclude, and drop the sink's table.";
const NO_KEY =
  'The origin has no primary key, nor a unique one without nulls, so it cannot be read in ranges.';

/** @throws ConfigurationError if there are none. */
async function tablesOf({ flow, job }: JobDefinition, ports: PipelinePorts): Promise<ScanTable[]> {
  const all = await scanTablesOf(flow, ports);
  const lacking = job.tables?.filter((name) => !all.some(({ table }) => table === name)) ?? [];
  if (all.length === 0 || lacking.length > 0)
    throw new ConfigurationError(
      `The origin has no table ${lacking.length > 0 ? lacking.join(', ') : 'that the Flow reads'}, or the mirror excludes it. Check the source's "origin" and originSchema.`,
    );
  return all.filter(({ table = '' }) => job.tables?.includes(table) ?? true);
}

/** The sink's tables that the run accounts for. All the live rows of one that the origin has dropped are extra. */
export async function tablesToSweep({ definition }: Run, ports: PipelinePorts): Promise<SweptTable[]> {
  const filled = groupBy(await tablesOf(definition, ports), ({ table }) => table);
  const backedUp = isOfWholeMirror(definition) ? await tablesInBackup(definition, ports) : [];
  return [
    ...[...filled].map(([table, scans]) => ({ table, scans })),
    ...backedUp.filter(({ table }) => !filled.has(table)),
  ];
}

function isOfWholeMirror(definition: JobDefinition): boolean {
  return isMirror(definition.flow.flow) && compares(definition) && !definition.job.tables;
}

/** Cuts each table into ranges of its key. The first and the last are open, so no row can fall outside. */
export async function planScanning(
  { definition }: Run,
  store: RunStore,
  unitRows: number,
  ports: PipelinePorts,
): Promise<Plan> {
  const tables = await tablesOf(definition, ports);
  const leftOut = await tablesWithoutOrigin(definition, tables, ports);
  let rows = 0;
  const ranges = await pLimit(PARALLEL_TABLES).map(tables, async (scan): Promise<ScanUnit[]> => {
    const { key, estimatedRows } = await useOrigin(definition.flow, scan.origin, ports, (database) =>
      database.describe(scan.name),
    );
    const step = Math.max(unitRows, Math.ceil(estimatedRows / MAX_UNITS_OF_A_TABLE));
    const own = key.length > 0 ? await rangesOf(definition, scan, step, ports) : undefined;
    if (own) rows += estimatedRows;
    if (!own && scan.table === undefined)
      throw new ConfigurationError(`${pathOf(scan).join('.')}: ${NO_KEY} Add one.`);
    if (!own) leftOut.push(ofTable(scan.table, NO_KEY));
    return own?.map((range) => ({ scan, range })) ?? [];
  });
  const units = ranges.flat();
  await store.putUnits('read', units);
  return { units: units.length, bytes: 0, rows, buckets: 0, gaps: [], leftOut: leftOut.sort() };
}

async function rangesOf(
  { flow }: JobDefinition,
  { origin, name }: ScanTable,
  rows: number,
  ports: PipelinePorts,
): Promise<KeyRange[]> {
  const ranges: KeyRange[] = [];
  let after: Cursor | undefined;
  do {
    const upTo = await useOrigin(flow, origin, ports, (database) => database.keyAfter(name, after, rows));
    ranges.push({ after, upTo });
    after = upTo;
  } while (after);
  return ranges;
}

/** A view's inputs that have no origin, and for an audit the tables that a mirror has written and the origin lacks. */
async function tablesWithoutOrigin(
  definition: JobDefinition,
  found: readonly ScanTable[],
  ports: PipelinePorts,
): Promise<string[]> {
  const [{ flow }, isAudit] = [definition, isOfWholeMirror(definition)];
  const known = isAudit
    ? await tablesOfMirror(definition, ports)
    : flow.flow.view
      ? namedInputs(flow).map(({ name }) => name)
      : [];
  return known
    .filter((name) => !found.some((own) => own.table === name))
    .map((name) => ofTable(name, `${NO_ORIGIN}${isAudit ? IF_DROPPED : ', so it was left out.'}`));
}

/** A table that only a Job has written has no activity. */
async function tablesOfMirror(definition: JobDefinition, ports: PipelinePorts): Promise<string[]> {
  const streamed = await readTableActivities(ports.table, flowNames(definition.flow));
  const backedUp = (await tablesInBackup(definition, ports)).flatMap(({ table }) => table ?? []);
  return [...new Set([...streamed.keys(), ...backedUp])];
}
