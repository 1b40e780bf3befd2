import { at } from '../../core/collections.ts';
import { asOutage, RowError } from '../../core/errors.ts';
import { SYSTEM_FIELDS } from '../../core/row.ts';
import { hasRows } from '../../engine/flow-batch.ts';
import { Scanner } from '../../engine/origin/scanner.ts';
import { scanTablesOf } from '../../engine/origin/tables.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { compileToLookAt, type RowAt } from './results.ts';
import type { Sought } from './sought.ts';
import type { Held } from './story.ts';
import { cellsOf } from './trace-history.ts';

export interface InOrigin {
  readonly held: Held;
  /** As a load would send them. */
  readonly rows: readonly RowAt[];
}

export function unknown(reason: string): Held {
  return { state: 'unknown', reason, rows: [] };
}

/** What the origin has under the key now. It does not throw. */
export async function originOf(sought: Sought, ports: PipelinePorts): Promise<InOrigin> {
  const { reader } = sought.scope;
  if (!reader.source.origin) return { held: unknown('The source has no "origin".'), rows: [] };
  if (!reader.readsOrigin)
    return { held: unknown(`The project has no grant of ${reader.source.origin}.`), rows: [] };
  return lookUp(sought, ports).catch((error: unknown) => ({
    held: unknown(asOutage(error).message),
    rows: [],
  }));
}

async function lookUp(
  { scope: { reader }, columns, given }: Sought,
  ports: PipelinePorts,
): Promise<InOrigin> {
  const scanner = await Scanner.open(compileToLookAt(reader), at(await scanTablesOf(reader, ports), 0), {
    ...ports,
    isReadOnly: true,
  });
  const { table } = await scanner.read({ cursors: [] });
  const isGiven = (name: string): boolean => columns.includes(name.toLowerCase());
  if (![table.key, ...table.uniqueKeys].some((names) => names.length > 0 && names.every(isGiven)))
    return {
      held: unknown(`It is asked only by a unique key, such as (${table.key.join(', ')}).`),
      rows: [],
    };
  const page = await scanner.read({ columns, values: given });
  const { deliveries } = await scanner.deliver(page);
  if (deliveries.some(({ record }) => record.erased))
    return {
      held: unknown('It has the row, which was erased by another key, so no Flow is given it.'),
      rows: [],
    };
  const found = deliveries.filter(hasRows).flatMap(({ record, content }) =>
    content.rows.map((values, row) => ({
      record,
      row,
      cells: values instanceof RowError ? {} : cellsOf(content.columns, values),
    })),
  );
  const rows = found.map(({ cells }) =>
    Object.fromEntries(Object.entries(cells).filter(([name]) => !SYSTEM_FIELDS.includes(name))),
  );
  return { held: { state: rows.length > 0 ? 'live' : 'absent', rows }, rows: found };
}
