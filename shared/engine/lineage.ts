import type { Schema, Shape } from '../core/changes/change.ts';
import { ID_FIELD, SYSTEM_FIELDS, TIME_FIELD } from '../core/row.ts';
import type { Column } from '../core/values/types.ts';
import type { CompiledFlow } from './compiled-flow.ts';
import type { StepPorts } from './steps/step.ts';

/** How a Flow's result fields follow from the columns of one schema. */
export interface Lineage {
  readonly shape: Shape;
  /** By the name of a result field that is a source column as it came, that column's name in lower case. */
  readonly sources: ReadonlyMap<string, string>;
  /** The result fields that are computed from a change's id, time or operation, or that a replay can change. */
  readonly unsteady: readonly string[];
  readonly keepsId: boolean;
  readonly keepsTime: boolean;
}

/** No database has a string of bits that is this long. */
const FIRST_TAG = 3e9;

/**
 * A column keeps its `sentAs` only for as long as it is passed on untouched. So the Flow is compiled for a schema
 * in which each column has one of its own. @throws if the Flow does not fit the schema.
 */
export async function lineageOf(flow: CompiledFlow, schema: Schema, ports: StepPorts): Promise<Lineage> {
  const tagged = schema.map(
    (column, index): Column => ({
      ...column,
      sentAs: `bit(${FIRST_TAG + index})`,
      isVolatile: SYSTEM_FIELDS.includes(column.name),
    }),
  );
  const { wholeRows } = await flow.plan(schema, ports);
  if (wholeRows instanceof Error) throw wholeRows;
  const traced = (await flow.plan(Object.assign(tagged, { absent: schema.absent }), ports)).wholeRows;
  const columns = traced instanceof Error ? [] : traced.output.shape.columns;
  const names = new Map(tagged.map(({ sentAs, name }) => [sentAs, name.toLowerCase()]));
  const sources = new Map(
    columns.flatMap(({ name, sentAs }) =>
      names.has(sentAs) ? [[name, names.get(sentAs) as string] as const] : [],
    ),
  );
  return {
    shape: wholeRows.output.shape,
    sources,
    unsteady: columns
      .filter(({ name, isVolatile }) => isVolatile && !SYSTEM_FIELDS.includes(name))
      .map(({ name }) => name),
    keepsId: sources.get(ID_FIELD) === ID_FIELD,
    keepsTime: sources.get(TIME_FIELD) === TIME_FIELD && flow.updatesEventTime,
  };
}
