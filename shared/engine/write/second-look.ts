import type { Shape } from '../../core/changes/change.ts';
import { epochMs, isStale } from '../../core/changes/newest.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import {
  type Challenger,
  heedsTime,
  type Incumbent,
  needsStartingPoint,
  type Occasion,
  type Ruling,
  weigh,
} from '../../core/changes/precedence.ts';
import { at, groupBy } from '../../core/collections.ts';
import { type Outage, orRowError, type RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, SYSTEM_FIELDS, TIME_FIELD } from '../../core/row.ts';
import { parseDatetime } from '../../core/values/datetime.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex } from '../../core/values/types.ts';
import type { Comparison, Sink, SinkBatch, WriteResult } from '../../stores/sink.ts';
import { IDS_WENT_BACKWARDS } from '../cautions.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { FlowBatch } from '../flow-batch.ts';
import type { FlowChange } from '../output.ts';
import { lacksStoredRow, orphanFault } from './partial-updates.ts';
import { challengerOf } from './rivals.ts';

type Stored = Extract<Comparison, { kind: 'stored' }>;

export interface Upsert extends SinkBatch {
  readonly changes: readonly FlowChange[];
}

export interface UpsertContext {
  readonly flow: CompiledFlow;
  readonly batch: FlowBatch;
  readonly occasion: Occasion;
  readonly nowMs: number;
  /** What the Flow makes of the rows that these updates began with. */
  startingPoints(changes: readonly FlowChange[]): Promise<ReadonlyMap<FlowChange, FlowChange>>;
}

/** A change that has been compared with its stored row. */
export interface Case {
  readonly change: FlowChange;
  readonly challenger: Challenger;
  readonly stored: Stored;
  incumbent: Incumbent;
}

/** A change that is to be written, as the sink is sent it. */
interface Admitted {
  readonly change: FlowChange;
  readonly sent: FlowChange;
  readonly guard: 'greater' | 'equal' | 'equalUnlessLater';
}

/** Another writer can get in between a look and a write, and the next look then finds its row. */
const MAX_LOOKS = 3;
const HOUR_MS = 3_600_000;
const STALE: Ruling = { kind: 'stale' };

/**
 * Upserts the changes of a database's log. The sink's guard settles nearly all of them by their ids. Those that it
 * refuses are compared with their stored rows, since an id that loses is not always an older change.
 */
export class CheckedUpsert {
  readonly #request: Upsert;
  readonly #context: UpsertContext;
  readonly #sink: Sink;
  readonly #overwritingEqual: () => Sink;
  readonly #stale = new Set<FlowChange>();
  readonly #failed = new Map<FlowChange, RowError | Outage>();

  constructor(request: Upsert, context: UpsertContext, sink: Sink, overwritingEqual: () => Sink) {
    this.#request = request;
    this.#context = context;
    this.#sink = sink;
    this.#overwritingEqual = overwritingEqual;
  }

  async run(): Promise<WriteResult> {
    const [request, sink] = [this.#request, this.#sink];
    if (!sink.compare) return sink.write(request);
    let open = request.changes;
    const keepsLater = open.some((change) => this.#hasOrder(change, heedsTime));
    if (!this.#mustLookFirst(keepsLater)) {
      const sent = open.map((change) => ({ change, sent: change }));
      open = await this.#write(sink, sent, keepsLater);
    }
    for (let look = 0; look < MAX_LOOKS && open.length > 0; look++) open = await this.#lookAndWrite(open);
    return { stale: new Set([...this.#stale, ...open]), failed: this.#failed };
  }

  /** Whether the sink's guard could let through a change that should not land, or that calls for a caution. */
  #mustLookFirst(keepsLater: boolean): boolean {
    const { shape, changes } = this.#request;
    const { repair, wentBackwards } = this.#context.occasion;
    if (isPartialUpdate(shape) || repair || wentBackwards) return true;
    if (keepsLater && !this.#sink.canKeepLater) return true;
    return (
      this.#context.batch.hasSnapshotRows &&
      changes.some((change) => this.#hasOrder(change, ({ snapshot }) => Boolean(snapshot?.edge)))
    );
  }

  #hasOrder({ origin }: FlowChange, isWanted: (order: Challenger['order']) => boolean): boolean {
    const order = typeof origin === 'number' && this.#context.batch.orderOf(origin);
    return order ? isWanted(order) : false;
  }

  /** Gives the changes that the sink refused. */
  async #write(
    sink: Sink,
    admitted: readonly Omit<Admitted, 'guard'>[],
    keepsLater: boolean,
  ): Promise<FlowChange[]> {
    const changes = admitted.map(({ sent }) => sent);
    const { stale, failed } = await sink.write({ ...this.#request, changes, keepsLater });
    if (stale.size + failed.size === 0) return [];
    return admitted.flatMap(({ change, sent }) => {
      const failure = failed.get(sent);
      if (failure) this.#failed.set(change, failure);
      return !failure && stale.has(sent) ? [change] : [];
    });
  }

  async #lookAndWrite(changes: readonly FlowChange[]): Promise<FlowChange[]> {
    const refused = new Set<FlowChange>();
    for (const [guard, admitted] of groupBy(await this.#look(changes), ({ guard }) => guard)) {
      const sink = guard === 'greater' ? this.#sink : this.#overwritingEqual();
      for (const change of await this.#write(sink, admitted, guard === 'equalUnlessLater'))
        refused.add(change);
    }
    return changes.filter((change) => refused.has(change));
  }

  /** Settles the changes that are not to be written. The others stay in their order of keys. */
  async #look(changes: readonly FlowChange[]): Promise<Admitted[]> {
    const { shape } = this.#request;
    const comparisons = (await this.#sink.compare?.(shape, changes, { withValues: true })) ?? [];
    const { flow, batch, occasion, nowMs } = this.#context;
    const cases = changes.map((change, index) => {
      const stored = at(comparisons, index);
      return stored.kind === 'stored'
        ? caseOf(change, challengerOf(change, batch, flow), stored, flow)
        : undefined;
    });
    await this.#findStartingPoints(cases.filter((own) => own !== undefined));
    return changes.flatMap((change, index) => {
      const [comparison, own] = [at(comparisons, index), cases[index]];
      if (isPartialUpdate(shape) && lacksStoredRow(change, comparison)) {
        const challenger = occasion.via === 'job' ? undefined : challengerOf(change, batch, flow);
        this.#failed.set(change, orphanFault(challenger, flow.definition.source, nowMs));
        return [];
      }
      const ruling = this.#undoesMend(change, comparison)
        ? STALE
        : own
          ? weigh(own.challenger, own.incumbent, occasion)
          : byId(change, comparison, occasion);
      return this.#follow(ruling, change, own) ?? [];
    });
  }

  #undoesMend(change: FlowChange, comparison: Comparison): boolean {
    const { flow, occasion } = this.#context;
    return occasion.repair && !occasion.isMend && isMendedSince(change, comparison, flow);
  }

  #follow(ruling: Ruling, change: FlowChange, own: Case | undefined): Admitted | undefined {
    if (ruling.caution) this.#context.batch.caution(ruling.caution);
    if (ruling.kind === 'stale') this.#stale.add(change);
    if (ruling.kind === 'backwards') this.#failed.set(change, IDS_WENT_BACKWARDS);
    if (ruling.kind !== 'write') return undefined;
    if (!own) return { change, sent: change, guard: 'greater' };
    const time = ruling.keepsTime ? storedTime(own.stored, this.#context.flow) : undefined;
    const sent = amended(change, ruling.version, time);
    if (ruling.version > own.incumbent.version) return { change, sent, guard: 'greater' };
    // Two snapshots of a row have one id, so only their times keep the later from being overwritten.
    const goesByTime = own.challenger.order.snapshot && !this.#context.occasion.isMend;
    return { change, sent, guard: goesByTime ? 'equalUnlessLater' : 'equal' };
  }

  async #findStartingPoints(cases: readonly Case[]): Promise<void> {
    const wanted = cases.filter(({ challenger, incumbent }) => needsStartingPoint(challenger, incumbent));
    if (wanted.length === 0) return;
    const starts = await this.#context.startingPoints(wanted.map(({ change }) => change));
    for (const [shape, alike] of groupBy(wanted, ({ change }) => starts.get(change)?.shape)) {
      if (!shape) continue;
      const earlier = alike.map(({ change }) => starts.get(change) as FlowChange);
      const comparisons = (await this.#sink.compare?.(shape, earlier)) ?? [];
      for (const [index, own] of alike.entries()) {
        const comparison = at(comparisons, index);
        const isStartingPoint = comparison.kind === 'stored' && !hasOtherValues(comparison, shape);
        own.incumbent = { ...own.incumbent, isStartingPoint };
      }
    }
  }
}

function byId({ version }: FlowChange, comparison: Comparison, { repair }: Occasion): Ruling {
  const loses = comparison.kind === 'stored' && isStale(comparison.version, version, repair);
  return loses ? STALE : { kind: 'write', version };
}

/** A mend that cannot have an id of its own takes that of the stored change, with a later time. */
export function isMendedSince(
  { version, values, shape }: FlowChange,
  stored: Comparison,
  flow: CompiledFlow,
): boolean {
  if (!flow.definition.source.origin || stored.kind !== 'stored' || stored.version !== version) return false;
  const time = values[columnIndex(shape.columns, TIME_FIELD)];
  const differs = stored.differing.some((name) => name.toLowerCase() === TIME_FIELD);
  return differs && typeof time === 'string' && (storedTime(stored, flow) ?? '') > time;
}

/** Undefined where there is nothing but ids to go by. */
export function caseOf(
  change: FlowChange,
  challenger: Challenger | undefined,
  stored: Stored,
  flow: CompiledFlow,
): Case | undefined {
  if (!challenger || stored.version === null) return undefined;
  const { version, isLive } = stored;
  const hasOthers = hasOtherValues(stored, change.shape);
  const incumbent = {
    version,
    isLive,
    leadMs: leadOver(stored, challenger, flow),
    differs: challenger.isDelete ? isLive : !isLive || hasOthers,
    isStartingPoint: challenger.operation === 'd' ? isLive && !hasOthers : undefined,
  };
  return { change, challenger, stored, incumbent };
}

function hasOtherValues(stored: Stored, shape: Shape): boolean {
  return otherValues(stored, shape).length > 0;
}

/** The columns that differ, without the system's and those that a replay can change. */
export function otherValues({ differing }: Stored, { columns }: Shape): string[] {
  const isSystem = (name: string): boolean => name === ACTIVE_FIELD || SYSTEM_FIELDS.includes(name);
  return differing.filter(
    (name) => !isSystem(name.toLowerCase()) && !columns[columnIndex(columns, name)]?.isVolatile,
  );
}

/** A store may keep fewer digits than the change has, and its own comparison allows for that. */
function leadOver(stored: Stored, { timeMs }: Challenger, flow: CompiledFlow): number | undefined {
  const time = timeMs === undefined ? undefined : storedTime(stored, flow);
  if (timeMs === undefined || time === undefined) return undefined;
  if (!stored.differing.some((name) => name.toLowerCase() === TIME_FIELD)) return 0;
  const [earliestMs, latestMs] = instantsOf(time, flow.time.timeZone);
  return timeMs < earliestMs ? timeMs - earliestMs : Math.max(timeMs - latestMs, 0);
}

/** Where daylight saving ends, one wall-clock time stands for two instants. */
function instantsOf(datetime: string, timeZone: TimeZone): [earliestMs: number, latestMs: number] {
  const earliestMs = epochMs(datetime, timeZone);
  const anHourOn = timeZone.datetimeAtMicros(timeZone.epochMicros(datetime) + BigInt(HOUR_MS * 1000));
  return [earliestMs, anHourOn === datetime ? earliestMs + HOUR_MS : earliestMs];
}

export function storedTime({ values }: Stored, { time }: CompiledFlow): string | undefined {
  const text = values?.[TIME_FIELD];
  const datetime = text && orRowError(() => parseDatetime(text, time));
  return typeof datetime === 'string' && datetime !== '' ? datetime : undefined;
}

function amended(change: FlowChange, version: bigint, time: string | undefined): FlowChange {
  if (version === change.version && time === undefined) return change;
  const { columns } = change.shape;
  const values = change.values.with(columnIndex(columns, ID_FIELD), version);
  return { ...change, version, values: time ? values.with(columnIndex(columns, TIME_FIELD), time) : values };
}
