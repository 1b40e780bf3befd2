import { join } from 'node:path';
import { explainCaution } from '../../shared/core/changes/cautions.ts';
import { getOrCreate } from '../../shared/core/collections.ts';
import { addCounts, type Counts, zeroCounts } from '../../shared/engine/counts.ts';
import type { BatchReport, FlowReport } from '../../shared/engine/run-batch.ts';
import type { SetAsideSummary } from '../../shared/engine/set-aside.ts';
import type { Signal } from '../../shared/storage/signal-log.ts';
import { formatTable } from './table.ts';
import { plural, printable } from './text.ts';

/** A run with a million different faults should not print, or remember, them all. */
const MAX_NOTES = 20;

/** The file and line of a record. */
type PlaceOf = (position: NonNullable<SetAsideSummary['first']>) => string | undefined;

export function countsTable(flows: readonly (readonly [name: string, counts: Counts])[]): string {
  const headings = ['flow', 'read', 'written', 'stale', 'filtered', 'skipped', 'dead letters', 'parked'];
  const outcomes = Object.keys(zeroCounts()) as (keyof Counts)[];
  return formatTable(
    headings,
    flows.map(([name, counts]) => [name, ...outcomes.map((outcome) => String(counts[outcome]))]),
  );
}

const MAX_TABLE_ROWS = 30;

/** A Flow's row, and under a mirror's those of its tables. Of very many, only those with undelivered rows. */
export function rowsWithTables(
  name: string,
  counts: Counts,
  tables: Iterable<readonly [string, Counts]> = [],
): [name: string, counts: Counts][] {
  const all = [...tables].sort(([left], [right]) => left.localeCompare(right));
  const shown =
    all.length <= MAX_TABLE_ROWS ? all : all.filter(([, own]) => own.deadLettered + own.parked > 0);
  return [[name, counts], ...shown.map(([table, own]): [string, Counts] => [`  ${table}`, own])];
}

function nameOf({ flow, table }: Pick<FlowReport, 'flow' | 'table'>): string {
  return table === undefined ? flow : printable(`${flow}, table ${table}`);
}

/** Adds up the reports of many batches. */
export class Tally {
  readonly flows: Map<string, Counts>;
  /** For each mirror. */
  readonly tables = new Map<string, Map<string, Counts>>();
  unmatched = 0;
  readonly #setAside = new Map<string, SetAsideSummary & { flow: string; rows: number; place?: string }>();
  readonly #cautions = new Set<string>();
  readonly #unmatchedAddresses = new Set<string>();
  readonly #signals = new Map<string, Signal>();

  constructor(flowNames: readonly string[]) {
    this.flows = new Map(flowNames.map((name) => [name, zeroCounts()]));
  }

  get isAllDelivered(): boolean {
    return [...this.flows.values()].every(({ deadLettered, parked }) => deadLettered + parked === 0);
  }

  add({ flows, signals, unmatched }: BatchReport, placeOf?: PlaceOf): void {
    for (const report of flows) this.addFlow(report, placeOf);
    for (const { address, rows } of unmatched) {
      this.unmatched += rows;
      if (this.#unmatchedAddresses.size < MAX_NOTES) this.#unmatchedAddresses.add(address);
    }
    for (const signal of signals) this.#signals.set(`${signal.kind} ${signal.namespace}`, signal);
  }

  addFlow({ flow, table, counts, setAside, cautions = [] }: FlowReport, placeOf?: PlaceOf): void {
    addCounts(getOrCreate(this.flows, flow, zeroCounts), counts);
    if (table !== undefined) this.addTable(flow, table, counts);
    const name = nameOf({ flow, table });
    for (const code of cautions) this.#cautions.add(`Warning: ${name}: ${explainCaution(code)?.reason}`);
    for (const summary of setAside) this.#addSetAside(name, summary, placeOf);
  }

  /** For rows that it has counted as parked, and that have since been tried again. */
  addRetry(report: FlowReport): void {
    const { read, parked } = report.counts;
    this.addFlow({ ...report, counts: { ...report.counts, read: 0, parked: parked - read } });
    const counts =
      report.table === undefined
        ? this.flows.get(report.flow)
        : this.tables.get(report.flow)?.get(report.table);
    for (const [key, { flow, kind }] of this.#setAside)
      if (flow === nameOf(report) && kind === 'parked' && counts?.parked === 0) this.#setAside.delete(key);
  }

  addTable(flow: string, table: string, counts: Counts): void {
    const tables = getOrCreate(this.tables, flow, () => new Map<string, Counts>());
    addCounts(getOrCreate(tables, table, zeroCounts), counts);
  }

  toJSON(): {
    flows: Record<string, Counts>;
    unmatched: number;
    tables?: Record<string, Record<string, Counts>>;
  } {
    const tables = Object.fromEntries([...this.tables].map(([flow, own]) => [flow, Object.fromEntries(own)]));
    return {
      flows: Object.fromEntries(this.flows),
      unmatched: this.unmatched,
      ...(this.tables.size > 0 && { tables }),
    };
  }

  table(): string {
    return countsTable(
      [...this.flows].flatMap(([name, counts]) => rowsWithTables(name, counts, this.tables.get(name))),
    );
  }

  /** What needs a person's attention, and where to look. */
  notes(folder: string): string[] {
    const setAside = [...this.#setAside.values()].map(({ flow, kind, rows, reason, detail, key, place }) => {
      const words = detail && !reason.includes(detail) ? `\n  ${printable(detail.split('\n')[0] ?? '')}` : '';
      const what = kind === 'parked' ? `${plural(rows, 'row')} parked` : plural(rows, 'dead letter');
      const where = place ? `\n  ${rows > 1 ? 'The first is at' : 'It is at'} ${place}` : '';
      return `${flow}: ${what}. ${printable(reason)}${words}${where}\n  See ${join(folder, key)}`;
    });
    const addresses = printable([...this.#unmatchedAddresses].join(', '));
    const signals = [...this.#signals.values()]
      .slice(0, MAX_NOTES)
      .map(({ kind, namespace, eventTime }) =>
        printable(`Last ${kind} from ${namespace}${eventTime ? `: ${eventTime}` : ''}`),
      );
    return [
      ...setAside,
      ...this.#cautions,
      ...(this.unmatched > 0 ? [`${plural(this.unmatched, 'row')} matched no Flow: ${addresses}`] : []),
      ...signals,
    ];
  }

  #addSetAside(flow: string, summary: SetAsideSummary, placeOf?: PlaceOf): void {
    const key = `${flow} ${summary.reason}`;
    const earlier = this.#setAside.get(key);
    if (earlier) earlier.rows += summary.rows;
    else if (this.#setAside.size < MAX_NOTES)
      this.#setAside.set(key, { ...summary, flow, place: summary.first && placeOf?.(summary.first) });
  }
}
