import { requireKnown } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { ConfigurationError, lacking, Overload, RowError } from '../../core/errors.ts';
import type { Row } from '../../core/row.ts';
import { suggestion } from '../../core/suggest.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type Column, columnIndex, type Value } from '../../core/values/types.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { requireInstance } from '../../spec/instance.ts';
import { timeSettingsOf } from '../../spec/source.ts';
import { type LookupSettings, storeOf } from '../../spec/step.ts';
import type { LookupKey } from '../../stores/lookup.ts';
import { findConnector, LOOKUP_SYSTEMS } from '../../stores/registry.ts';
import { type Combination, joining, uniting } from './lookup-joins.ts';
import { type Fetch, LookupSource, MAX_LOOKUP_ROWS } from './lookup-source.ts';
import { type BoundStep, passingThrough, type Step, type StepContext, type StepPorts } from './step.ts';

export function createLookupStep(
  settings: LookupSettings,
  definition: FlowDefinition,
  { connections }: StepPorts,
): Step {
  const store = storeOf(settings);
  const keys = findConnector(store.system)?.lookupKeys?.(settings.sql);
  if (!keys)
    throw new ConfigurationError(
      `There is no lookup for "${store.system}". Use one of: ${LOOKUP_SYSTEMS.join(', ')}.`,
    );
  const instance = requireInstance(definition.instances, store);
  const target = {
    sql: settings.sql,
    timeoutMs: settings.timeoutSeconds * 1000,
    time: timeSettingsOf(definition.source),
  };
  const fetch: Fetch = (request) =>
    connections.use(instance, store.database, (own) => {
      if (!own.lookup)
        throw new TypeError(`The ${store.system} connector reads lookup keys but has no lookup.`);
      return own.lookup(target).fetch(request);
    });

  return {
    warnings:
      keys.length === 0
        ? ['The lookup has no ${field} condition, so every row is joined with all of its rows.']
        : [],
    async bind(input, { allowAbsentColumns }): Promise<BoundStep> {
      if (allowAbsentColumns && keys.some(({ field }) => columnIndex(input, field) < 0)) {
        return { columns: input, run: (rows) => rows, narrow: passingThrough(input, input) };
      }
      const keyIndexes = keys.map((key) => keyIndex(input, key));
      const keyTypes = keyIndexes.map((index) => at(input, index).type);
      const source = new LookupSource(
        fetch,
        (await fetch({ keyTypes, keys: [], maxRows: 0 })).columns,
        keyTypes,
        settings,
      );
      const combination =
        settings.join === 'union'
          ? uniting(input, source.columns, target.time)
          : joining(settings.join, input, source.columns, keys);
      const columns = [...input, ...combination.added.map((column) => ({ ...column, isVolatile: true }))];
      return {
        columns,
        run: (rows, context) => lookUp(rows, keyIndexes, source, combination, context),
        narrow: passingThrough(input, columns),
      };
    },
  };
}

function keyIndex(input: readonly Column[], { field }: LookupKey): number {
  const index = columnIndex(input, field);
  if (index >= 0) requireKnown(at(input, index));
  if (index >= 0) return index;
  const hint = suggestion(
    field,
    input.map(({ name }) => name),
  );
  throw lacking(field, new ConfigurationError(`The lookup's key \${${field}} is not a column.${hint}`));
}

async function lookUp(
  rows: readonly Row[],
  keyIndexes: readonly number[],
  source: LookupSource,
  combination: Combination,
  context: StepContext,
): Promise<Row[]> {
  const distinctKeys = new Map<string, readonly Value[]>();
  const rowKeys = rows.map(({ values }) => {
    const parts = keyIndexes.map((index) => values[index] ?? null);
    const key = canonicalKey(parts);
    if (!parts.includes(null)) distinctKeys.set(key, parts);
    return key;
  });
  const found = await source.find(distinctKeys, context.nowMs);

  const output: Row[] = [];
  for (const [index, { values, origin }] of rows.entries()) {
    const key = at(rowKeys, index);
    try {
      const matches = found.get(key) ?? [];
      if (matches instanceof RowError) throw matches;
      for (const combined of combination.combine(values, matches, distinctKeys.delete(key)))
        output.push({ values: combined, origin });
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      context.reject(origin, error);
    }
    if (output.length > MAX_LOOKUP_ROWS + rows.length) {
      throw new Overload(
        'LOOKUP_TOO_LARGE',
        `The lookup makes over ${MAX_LOOKUP_ROWS} rows of one batch. Narrow it.`,
      );
    }
  }
  return output;
}
