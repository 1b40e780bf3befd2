import { Budget } from '../../core/budget.ts';
import { at, groupBy } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import { sourcesOf } from '../../core/row.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { ExactNumber, isNumber, isObject, jsonTextOf } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import { type Column, columnIndex, isUntyped, type Value } from '../../core/values/types.ts';
import { parseExactly } from '../../formats/json-text.ts';
import type { OriginRow } from '../../stores/origin.ts';
import type { CompareOptions, Comparison } from '../../stores/sink.ts';
import { FlowBatch } from '../flow-batch.ts';
import type { FlowPorts } from '../flow-ports.ts';
import type { FlowChange } from '../output.ts';
import { transformBatch } from '../run-flow.ts';
import { otherValues } from '../write/second-look.ts';
import { compareWithSink } from '../write/use-sink.ts';
import type { Scanned } from './scanner.ts';

/** What the sink has where one of an origin's rows says that it should have this change. */
export interface Look {
  readonly row: OriginRow;
  readonly change: FlowChange;
  readonly stored: Comparison;
  /** `extra` is for a row that the steps turn into a delete, and `absent` for one that is then rightly not there. */
  readonly finding: 'matching' | 'missing' | 'differing' | 'unwritable' | 'extra' | 'absent';
  readonly columns: readonly string[];
}

export interface Looked {
  readonly batch: FlowBatch;
  readonly looks: readonly Look[];
  /** The rows that the Flow could not process. */
  readonly failed: ReadonlySet<OriginRow>;
}

interface LookOptions extends CompareOptions {
  readonly budgetMs: number;
  /** Result fields that need not be the same. */
  readonly ignored: readonly string[];
}

const NONE: readonly string[] = [];

/** Takes the rows through the Flow's steps, and compares the sink with what comes out. It writes nothing. @throws Outage */
export async function lookAt(
  { flow, deliveries, rowsOf }: Scanned,
  ports: FlowPorts,
  options: LookOptions,
): Promise<Looked> {
  const batch = new FlowBatch(deliveries);
  const run = { nowMs: ports.clock.now(), budget: new Budget(options.budgetMs) };
  const { changes } = await transformBatch(flow, batch, ports, run);
  const [outage] = batch.outages();
  if (outage) throw outage;
  const looks: Look[] = [];
  for (const [shape, alike] of groupBy(changes, (change) => change.shape)) {
    // MySQL spells JSON in one way in a query and in another in its log.
    const withValues = options.withValues || flow.stateSink !== undefined || shape.columns.some(isJson);
    const comparisons = await compareWithSink(flow, shape, alike, ports, {
      withValues,
      withPlace: true,
      caution: batch.caution,
    });
    for (const [index, change] of alike.entries()) {
      const { record, row } = batch.positionOf(at(sourcesOf(change.origin), 0));
      const stored = at(comparisons, index);
      const { finding, columns } = judged(change, stored, options.ignored);
      looks.push({ row: at(rowsOf(record), row), change, stored, finding, columns });
      batch.decide(change.origin, 'skipped');
    }
  }
  const failed = batch
    .toSetAside('dead-letters')
    .flatMap(({ record, failures }) =>
      failures.flatMap(({ rows }) => rows?.map((row) => at(rowsOf(record), row)) ?? rowsOf(record)),
    );
  return { batch, looks, failed: new Set(failed) };
}

/** By its values alone, whatever the ids. */
export function judged(
  change: FlowChange,
  stored: Comparison,
  ignored: readonly string[],
): Pick<Look, 'finding' | 'columns'> {
  const look = (finding: Look['finding'], columns = NONE): ReturnType<typeof judged> => ({
    finding,
    columns,
  });
  const isLive = stored.kind === 'stored' && stored.isLive;
  if (change.operation === 'd') return look(isLive ? 'extra' : 'absent');
  if (!isLive) return look(stored.kind === 'unwritable' ? 'unwritable' : 'missing');
  const columns = otherValues(stored, change.shape).filter((name) => {
    const index = columnIndex(change.shape.columns, name);
    const text = stored.values?.[name.toLowerCase()];
    return (
      !ignored.includes(name.toLowerCase()) &&
      !isOtherSpelling(text, change.values[index], change.shape.columns[index])
    );
  });
  return columns.length > 0 ? look('differing', columns) : look('matching');
}

function isJson({ type, sentAs }: Column): boolean {
  return sentAs === 'jsonb' || type.kind === 'jsonobject' || type.kind === 'jsonarray';
}

function isOtherSpelling(
  stored: string | null | undefined,
  value: Value | undefined,
  column: Column | undefined,
): boolean {
  if (!stored || value === null || value === undefined || !column) return false;
  if (value instanceof Decimal) return Decimal.parse(stored)?.compare(value) === 0;
  const own =
    /^\s*[[{]/.test(stored) && (isJson(column) || isUntyped(column.sentAs))
      ? canonicalJson(stored)
      : undefined;
  return own !== undefined && own === canonicalJson(valueText(value, column.type));
}

function canonicalJson(text: string): string | undefined {
  const sorted = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(sorted);
    if (isNumber(value))
      return new ExactNumber(String(Decimal.parse(String(value))?.withoutTrailingZeros() ?? value));
    return isObject(value)
      ? Object.fromEntries(
          Object.keys(value)
            .sort()
            .map((name) => [name, sorted(value[name])]),
        )
      : value;
  };
  const parsed = orRowError(() => parseExactly(text));
  return parsed instanceof RowError ? undefined : jsonTextOf(sorted(parsed));
}
