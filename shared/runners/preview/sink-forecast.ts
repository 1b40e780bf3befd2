import type { Change, Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { sourcesOf } from '../../core/row.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { findConnector } from '../../stores/registry.ts';
import type { Comparison, SinkBatch, WriteResult } from '../../stores/sink.ts';
import type { InPlaceOfSink, SinkReader } from './read-only-connections.ts';
import type { Preview, SinkChange } from './schema.ts';
import { cellsOf } from './tables.ts';

interface Forecast {
  readonly effect: SinkChange['effect'];
  readonly shape: Shape;
  readonly change: Change;
  readonly stored?: Extract<Comparison, { kind: 'stored' }>;
}

/** Answers each write as the sink would, from reading alone, and keeps what would have changed. */
export class SinkForecast {
  #creation: string | undefined;
  /** Of the stored rows that it has looked at. */
  greatestVersion: bigint | undefined;
  /** By key for an upsert, where a row and then a bare delete of it come to one change in the end. */
  readonly #forecasts = new Map<string | Change, Forecast>();

  readonly sink: InPlaceOfSink = ({ namespace, mode, overwritesEqual }, read) => ({
    write: (batch) =>
      read(async (sink) => {
        const check = await sink.check?.(batch);
        const failed = new Map(check?.failed);
        this.#creation ??= check?.creation;
        return mode === 'upsert'
          ? this.#upsert(sink, batch, failed, overwritesEqual)
          : this.#append(sink, batch, failed);
      }),
    compare: findConnector(namespace.system)?.profile.readsBack
      ? (shape, changes) => read((sink) => this.#compare(sink, shape, changes))
      : undefined,
  });

  report(maxRows: number): Preview['sink'] {
    const forecasts = [...this.#forecasts.values()];
    const totals = { insert: 0, update: 0, delete: 0, stale: 0, unchanged: 0, send: 0 };
    for (const { effect } of forecasts) totals[effect]++;
    return {
      createTable: this.#creation ?? null,
      changes: mostTelling(forecasts, maxRows).map(describe),
      totals,
    };
  }

  async #upsert(
    sink: SinkReader,
    { shape, changes }: SinkBatch,
    refused: WriteResult['failed'],
    overwritesEqual: boolean,
  ): Promise<WriteResult> {
    const fitting = changes.filter((change) => !refused.has(change));
    const comparisons = await this.#stored(sink, shape, fitting);
    const [stale, failed] = [new Set<Change>(), new Map(refused)];
    for (const [index, change] of fitting.entries()) {
      const comparison = comparisons && at(comparisons, index);
      if (comparison?.kind === 'unwritable') {
        failed.set(change, new RowError('UNWRITABLE', comparison.reason));
        continue;
      }
      const stored = comparison?.kind === 'stored' ? comparison : undefined;
      const effect = comparison ? effectOn(stored, change, overwritesEqual) : 'send';
      if (!this.#lands({ effect, shape, change, stored }, overwritesEqual)) stale.add(change);
    }
    return { stale, failed };
  }

  async #stored(
    sink: SinkReader,
    shape: Shape,
    changes: readonly Change[],
  ): Promise<Comparison[] | undefined> {
    const comparisons = await sink.compare?.(shape, changes, { withValues: true });
    for (const own of comparisons ?? [])
      if (
        own.kind === 'stored' &&
        own.version !== null &&
        own.version >= (this.greatestVersion ?? own.version)
      )
        this.greatestVersion = own.version;
    return comparisons;
  }

  /** As if the batch's earlier changes had been written. One that the engine then leaves out is shown as refused. */
  async #compare(sink: SinkReader, shape: Shape, changes: readonly Change[]): Promise<Comparison[]> {
    const comparisons = (await this.#stored(sink, shape, changes)) ?? [];
    return changes.map((change, index) => {
      const [key, stored] = [keyOf(shape, change), at(comparisons, index)];
      const earlier = this.#forecasts.get(key);
      if (earlier) return isRefused(earlier) ? stored : asStored(earlier, shape, change);
      if (stored.kind === 'stored')
        this.#forecasts.set(key, { effect: refusal(stored), shape, change, stored });
      return stored;
    });
  }

  /** The store has not seen the batch's earlier change of the same key, so that is weighed here. */
  #lands(forecast: Forecast, overwritesEqual: boolean): boolean {
    const { effect, shape, change } = forecast;
    const key = effect === 'send' ? change : keyOf(shape, change);
    const earlier = this.#forecasts.get(key);
    if (earlier && !isRefused(earlier) && isStale(earlier.change.version, change.version, overwritesEqual))
      return false;
    this.#forecasts.set(key, forecast);
    return !isRefused(forecast);
  }

  #append(sink: SinkReader, { shape, changes }: SinkBatch, failed: WriteResult['failed']): WriteResult {
    const fitting = changes.filter((change) => !failed.has(change));
    const failedSources = new Set([...failed.keys()].flatMap(({ origin }) => sourcesOf(origin)));
    // A source row is appended wholly or not at all.
    if (fitting.some(({ origin }) => sourcesOf(origin).some((source) => failedSources.has(source))))
      return { stale: new Set(), failed, undone: [] };
    for (const change of fitting)
      this.#forecasts.set(change, { effect: sink.check ? 'insert' : 'send', shape, change });
    return { stale: new Set(), failed };
  }
}

/** Rows that stay as they are must not crowd out those that differ. */
function mostTelling(forecasts: readonly Forecast[], maxRows: number): Forecast[] {
  const isDull = ({ effect }: Forecast): number => Number(effect === 'unchanged');
  const kept = new Set(forecasts.toSorted((left, right) => isDull(left) - isDull(right)).slice(0, maxRows));
  return forecasts.filter((own) => kept.has(own));
}

function keyOf({ keys }: Shape, { values }: Change): string {
  return canonicalKey(keys.map((index) => values[index] ?? null));
}

function isRefused({ effect }: Forecast): boolean {
  return effect === 'stale' || effect === 'unchanged';
}

function refusal({ differing }: NonNullable<Forecast['stored']>): Forecast['effect'] {
  return differing.length === 0 ? 'unchanged' : 'stale';
}

function asStored(earlier: Forecast, shape: Shape, change: Change): Comparison {
  const [values, own] = [describe(earlier).after, describe({ effect: 'update', shape, change }).after];
  const differing = Object.keys(own).filter((name) => own[name] !== values[name]);
  const { version, operation } = earlier.change;
  return { kind: 'stored', version, isLive: operation !== 'd', differing, values };
}

function effectOn(
  stored: Forecast['stored'],
  { version, operation }: Change,
  overwritesEqual: boolean,
): Forecast['effect'] {
  if (stored && isStale(stored.version, version, overwritesEqual)) return refusal(stored);
  if (operation === 'd') return 'delete';
  // A row from before the Flow has no mark of being live, but it is there to be overwritten.
  return stored && (stored.isLive || stored.version === null) ? 'update' : 'insert';
}

function describe({ effect, shape: { columns, keys }, change, stored }: Forecast): SinkChange {
  const cells = cellsOf(change.values, columns);
  const named = columns.map(({ name }, index) => [name, cells[index] ?? null] as const);
  return {
    effect,
    key: Object.fromEntries(keys.map((index) => at(named, index))),
    before: stored?.values ?? null,
    after: Object.fromEntries(named),
    changed: stored?.differing.map((name) => name.toLowerCase()) ?? [],
  };
}
