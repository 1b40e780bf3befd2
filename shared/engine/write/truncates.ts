import {
  boundsOf,
  cameBefore,
  laterOf,
  type TruncatePoint,
  Truncation,
} from '../../core/changes/truncation.ts';
import { at, groupBy } from '../../core/collections.ts';
import { asOutage, ConfigurationError, Outage, Postponed } from '../../core/errors.ts';
import { TIME_FIELD } from '../../core/row.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { sinkSubject, stateOutage, TableState } from '../../storage/table-state.ts';
import type { Comparison, Sink } from '../../stores/sink.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { Delivery, FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import type { WithSink } from './use-sink.ts';

/**
 * With `onTruncate: delete`, a TRUNCATE is noted and then applied, and each batch is written and then held against
 * what is noted. However the two meet, one of them sees the other, so no older row stays live.
 */

interface StoredPoint extends Omit<TruncatePoint, 'version'> {
  readonly version: string;
}

/** Spares each batch a second read. One that is out of date only lets an older row in for a moment. */
const lastKnown = new WeakMap<CompiledFlow, { readonly point: TruncatePoint | undefined }>();

/** The same records, with each TRUNCATE that the Flow takes settled in this way. */
export function withTruncates<Own extends Delivery>(
  flow: CompiledFlow,
  deliveries: readonly Own[],
  result: Delivery['outcome'] | Outage,
): readonly Own[] {
  const { onTruncate = 'deadLetter' } = flow.definition.flow;
  if (onTruncate === 'deadLetter') return deliveries;
  const settled =
    result instanceof Outage
      ? { content: new Postponed(result) }
      : { outcome: onTruncate === 'ignore' ? 'skipped' : result };
  return deliveries.map((own) => (isTruncate(own) ? { ...own, ...settled } : own));
}

function isTruncate({ content, outcome }: Delivery): boolean {
  return content instanceof Truncation && !outcome;
}

/** The last TRUNCATE of one Flow's table. Without S3, as in a preview, it knows only those that it is shown. */
export class Truncates {
  readonly #flow: CompiledFlow;
  readonly #state: TableState<StoredPoint> | undefined;
  #point: TruncatePoint | undefined;

  private constructor(flow: CompiledFlow, objects: ObjectStore | undefined) {
    const { project, flow: settings, part } = flow.definition;
    // A namesake in another schema may be truncated before the mirror knows which of the two it copies.
    const subject = [...sinkSubject(settings), ...(part?.origin ? [part.origin] : [])];
    this.#flow = flow;
    this.#state = objects && new TableState(objects, project, 'truncates', subject);
  }

  static of(flow: CompiledFlow, { objects }: { readonly objects?: ObjectStore }): Truncates | undefined {
    return flow.definition.flow.onTruncate === 'delete' ? new Truncates(flow, objects) : undefined;
  }

  /** Gives the last TRUNCATE among the records. @throws if S3 fails. */
  async note(deliveries: readonly Delivery[]): Promise<TruncatePoint | undefined> {
    const point = deliveries
      .filter(isTruncate)
      .map(({ content }) => (content as Truncation).point)
      .reduce(laterOf, undefined);
    if (point) {
      const digits = `${point.time.replace(/\D/g, '')}-${String(point.version).padStart(19, '0')}`;
      await this.#state?.raise(digits, { ...point, version: String(point.version) });
    }
    const known = lastKnown.get(this.#flow);
    this.#point = laterOf(known ? known.point : await this.refresh(), point);
    return point;
  }

  async refresh(): Promise<TruncatePoint | undefined> {
    const stored = await this.#state?.greatest();
    this.#point = laterOf(this.#point, stored && { ...stored, version: BigInt(stored.version) });
    lastKnown.set(this.#flow, { point: this.#point });
    return this.#point;
  }

  /** Before the batch's rows are written. @throws if S3 fails. */
  async apply(deliveries: readonly Delivery[], withSink: WithSink): Promise<readonly Delivery[]> {
    const point = await this.note(deliveries);
    const result = point && (await withSink((sink) => deleteBefore(point, sink)).catch(asOutage));
    return withTruncates(this.#flow, deliveries, result ?? 'written');
  }

  readonly hasRemoved = ({ version, values, shape }: FlowChange): boolean => {
    const time = values[columnIndex(shape.columns, TIME_FIELD)];
    return (
      this.#point !== undefined &&
      typeof time === 'string' &&
      cameBefore(version, time, boundsOf(this.#point))
    );
  };

  /** Gives the changes that are to be written. */
  withoutRemoved(changes: readonly FlowChange[], batch: FlowBatch): readonly FlowChange[] {
    const sides = groupBy(changes, this.hasRemoved);
    for (const { origin } of sides.get(true) ?? []) batch.decide(origin, 'stale');
    return sides.get(false) ?? [];
  }

  /** After the batch's rows are written. One that was left out may be in the table too, from a try that crashed. */
  async catchUp(changes: readonly FlowChange[], batch: FlowBatch, withSink: WithSink): Promise<void> {
    try {
      const point = await this.refresh().catch((error: unknown) => Promise.reject(stateOutage(error)));
      const removed = changes.filter((change) => change.operation !== 'd' && this.hasRemoved(change));
      if (!point || removed.length === 0) return;
      await withSink(async (sink) => (await anySurvives(removed, point, sink)) && deleteBefore(point, sink));
    } catch (error) {
      const outage = asOutage(error);
      for (const { origin } of changes) batch.fail(origin, outage);
    }
  }
}

/** Looking the keys up costs far less than going through the table, which a replay would do for each batch. */
async function anySurvives(
  changes: readonly FlowChange[],
  point: TruncatePoint,
  sink: Sink,
): Promise<boolean> {
  for (const [shape, alike] of groupBy(changes, (change) => change.shape)) {
    const stored = (await sink.compare?.(shape, alike)) ?? [];
    const mayBeOlder = (own: Comparison, index: number): boolean =>
      own.kind === 'stored' &&
      own.isLive &&
      own.version !== null &&
      (own.version < point.version || own.version === at(alike, index).version);
    if (stored.some(mayBeOlder)) return true;
  }
  return false;
}

async function deleteBefore(point: TruncatePoint, sink: Sink): Promise<undefined> {
  const deleted = await sink.deleteOlder?.({ time: point.time, bounds: boundsOf(point) });
  if (deleted === undefined) throw new ConfigurationError('The sink cannot have onTruncate: delete.');
}
