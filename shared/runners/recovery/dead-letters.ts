import { at, groupBy } from '../../core/collections.ts';
import { ConfigurationError } from '../../core/errors.ts';
import { type Clock, systemClock } from '../../core/ports.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { addCounts, type Counts, zeroCounts } from '../../engine/counts.ts';
import type { FlowReport, PipelinePorts } from '../../engine/run-batch.ts';
import { type FlowNames, storedName } from '../../spec/mirror.ts';
import { Discards } from '../../storage/discards.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import {
  holderOf,
  readSetAside,
  rowCount,
  type SetAsideBatch,
  type SetAsideRecord,
  setAsidePrefix,
  tablesWithSetAside,
  writeSetAside,
} from '../../storage/set-aside.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { MonitoringPorts } from '../monitoring/recording.ts';
import { recordRetry } from '../monitoring/retries.ts';
import { type RetryReport, retrySetAside } from './retry.ts';

/** The failed rows of one record. Its id stays the same while other letters come and go. */
export interface DeadLetter extends SetAsideRecord {
  readonly id: string;
  readonly storedAt: string;
  /** For a mirror's, unless it could not be told. */
  readonly table?: string;
}

interface Page {
  readonly letters: readonly DeadLetter[];
  /** Pass it as `after` for the next page. Absent on the last. */
  readonly next?: string;
}

interface Access {
  /** A letter whose record this refuses is treated as if it did not exist. */
  readonly mayRead?: (record: KafkaRecord) => boolean;
}

export interface Limits extends Access {
  /** No further object is begun after this time, in epoch milliseconds. One always is, so that each call advances. */
  readonly untilMs?: number;
}

interface Choice {
  /** All the letters, if absent. */
  readonly ids?: readonly string[];
  /** The `next` of the call before, which had the same `ids`. */
  readonly after?: string;
}

export class UnknownLetter extends ConfigurationError {
  override readonly name = 'UnknownLetter';
}

/** The letters of one object that an action is meant for, and the rest of that object. */
interface Selection {
  readonly key: string;
  readonly batch: SetAsideBatch;
  readonly entries: readonly SetAsideRecord[];
  readonly kept: readonly SetAsideRecord[];
}

/** The stored name of a mirror's table if there is one, the object's name, and the record's place. */
const ID = /^(?:([^/\\:]+):)?(\d+-[\da-f]+)(\.[\d-]+[\da-f]*)$/;
/** Sorts after every offset, so a cursor that ends in it is past a whole object and tells of no letter. */
const END_OF_OBJECT = '9'.repeat(20);
/** How long a redrive that is under way may overrun. Then its rows are parked, and the drain delivers them. */
const REDRIVE_GRACE_MS = 5000;

/** The dead letters of a Flow, or of one table of a mirror. Everything here holds one object in memory at a time. */
export class DeadLetters {
  readonly #objects: ObjectStore;
  readonly #names: FlowNames;
  readonly #clock: Clock;

  constructor(
    objects: ObjectStore,
    project: string,
    flow: string,
    clock: Clock = systemClock,
    table?: string,
  ) {
    this.#objects = objects;
    this.#names = { project, flow, table: table?.toLowerCase() };
    this.#clock = clock;
  }

  /** A page that `untilMs` cuts short may be empty and still have a `next`. */
  async list({
    after,
    limit = 50,
    ...limits
  }: { after?: string; limit?: number } & Limits = {}): Promise<Page> {
    const letters: DeadLetter[] = [];
    for await (const { key, batch, entries } of this.#selections({ after }, limits)) {
      const own = entries.map((entry) => this.#letterOf(key, batch, entry));
      for (const letter of own.sort((left, right) => (left.id < right.id ? -1 : 1))) {
        if (letters.length === limit) return { letters, next: letters.at(-1)?.id };
        letters.push(letter);
      }
      if (isLate(limits, this.#clock)) return { letters, next: this.#endOf(key) };
    }
    return { letters };
  }

  /** @throws UnknownLetter */
  async get(id: string, access: Access = {}): Promise<DeadLetter> {
    const { batch, entries } = await this.#select(this.#keyOf(id), [id], access);
    return this.#letterOf(this.#keyOf(id), batch, at(entries, 0));
  }

  /** Runs only the failed rows through the Flow as it now is. Those that fail again stay, with the new reason. */
  async *redrive(
    flow: CompiledFlow,
    ids: readonly string[] | 'all',
    ports: PipelinePorts,
  ): AsyncIterable<FlowReport> {
    for await (const selection of this.#selections(ids === 'all' ? {} : { ids }, {})) {
      yield* await redriveSelection(flow, selection, ports);
    }
  }

  /** Redrives for a limited time, and notes the outcomes in the Flow's status. */
  async redriveSome(
    flow: CompiledFlow,
    choice: Choice,
    ports: PipelinePorts & MonitoringPorts,
    limits: Limits,
  ): Promise<{ counts: Counts; next?: string }> {
    const counts = zeroCounts();
    const lastStartMs = Math.max(limits.untilMs ?? Number.POSITIVE_INFINITY, ports.clock.now());
    const deadlineMs = ports.deadlineMs ?? lastStartMs + REDRIVE_GRACE_MS;
    const next = await this.#actOn(choice, limits, ports.clock, async (selection) => {
      for (const report of await redriveSelection(flow, selection, { ...ports, deadlineMs })) {
        addCounts(counts, report.counts);
        await recordRetry(flow, 'deadLettered', report, ports);
      }
    });
    return next ? { counts, next } : { counts };
  }

  /** Resolves to the number of rows that are gone for good. */
  async discard(ids: readonly string[] | 'all'): Promise<number> {
    return (await this.discardSome(ids === 'all' ? {} : { ids }, {})).rows;
  }

  async discardSome(choice: Choice, limits: Limits): Promise<{ rows: number; next?: string }> {
    let rows = 0;
    const next = await this.#actOn(choice, limits, this.#clock, async ({ key, batch, entries, kept }) => {
      await new Discards(this.#objects, this.#names.project, holderOf(key)).add(entries);
      if (kept.length === 0) await this.#objects.delete(key);
      else await writeSetAside(this.#objects, key, { ...batch, entries: kept });
      rows += rowCount(entries.flatMap(({ failures }) => failures));
    });
    return next ? { rows, next } : { rows };
  }

  /** Resolves to a cursor if time ran out with objects still to do. */
  async #actOn(
    choice: Choice,
    limits: Limits,
    clock: Clock,
    act: (selection: Selection) => Promise<void>,
  ): Promise<string | undefined> {
    let cursor: string | undefined;
    for await (const selection of this.#selections(choice, limits)) {
      if (cursor && isLate(limits, clock)) return cursor;
      if (selection.entries.length > 0) await act(selection);
      cursor = this.#endOf(selection.key);
    }
    return undefined;
  }

  #selections({ ids, after = '' }: Choice, access: Access): AsyncIterable<Selection> {
    if (after && !ID.test(after))
      throw new ConfigurationError(
        `"${after}" is not a cursor. Pass the "next" of the answer before, or none.`,
      );
    return ids
      ? this.#named(
          ids.filter((id) => !ID.test(id) || this.#follows(id, after)),
          access,
        )
      : this.#all(after, access);
  }

  async *#named(ids: readonly string[], access: Access): AsyncIterable<Selection> {
    const byObject = groupBy(
      ids.toSorted((left, right) => (this.#follows(left, right) ? 1 : -1)),
      (id) => this.#keyOf(id),
    );
    // All of them are checked first, so that a wrong id stops the action before it begins.
    for (const [key, own] of byObject) await this.#select(key, own, access);
    for (const [key, own] of byObject) yield await this.#select(key, own, access);
  }

  async *#all(after: string, access: Access): AsyncIterable<Selection> {
    const startAfter = after ? this.#keyOf(after).replace(/\.json$/, '') : undefined;
    for await (const prefix of this.#prefixes())
      for await (const { key } of this.#objects.list(prefix, startAfter)) {
        const batch = this.#follows(this.#endOf(key), after) && (await readSetAside(this.#objects, key));
        if (batch) yield this.#divide(key, batch, (id) => this.#follows(id, after), access);
      }
  }

  /** In order of key, in which a mirror's own folder comes after those of its tables. */
  async *#prefixes(): AsyncIterable<string> {
    const { project, flow, table } = this.#names;
    if (table === undefined)
      for await (const name of tablesWithSetAside(this.#objects, 'dead-letters', project, flow))
        yield setAsidePrefix('dead-letters', project, name);
    yield setAsidePrefix('dead-letters', project, storedName(this.#names));
  }

  #follows(id: string, other: string): boolean {
    const placeOf = (own: string): string => this.#keyOf(own) + ID.exec(own)?.[3];
    return other === '' || placeOf(id) > placeOf(other);
  }

  #letterOf(key: string, { storedAt }: SetAsideBatch, entry: SetAsideRecord): DeadLetter {
    const table = this.#tableIn(key);
    return {
      ...entry,
      id: this.#idOf(key, entry),
      storedAt,
      ...(table && { table: decodeURIComponent(table) }),
    };
  }

  #tableIn(key: string): string {
    return holderOf(key).slice(this.#names.flow.length + 1);
  }

  async #select(key: string, ids: readonly string[], access: Access): Promise<Selection> {
    const batch = await readSetAside(this.#objects, key);
    const selection = batch && this.#divide(key, batch, (id) => ids.includes(id), access);
    const found = new Set(selection?.entries.map((entry) => this.#idOf(key, entry)));
    const missing = ids.find((id) => !found.has(id));
    if (!selection || missing)
      throw new UnknownLetter(`There is no dead letter ${missing}. List them to see their ids.`);
    return selection;
  }

  #divide(
    key: string,
    batch: SetAsideBatch,
    isMeant: (id: string) => boolean,
    { mayRead }: Access,
  ): Selection {
    const sides = groupBy(
      batch.entries,
      (entry) => isMeant(this.#idOf(key, entry)) && (!mayRead || mayRead(entry.record)),
    );
    return { key, batch, entries: sides.get(true) ?? [], kept: sides.get(false) ?? [] };
  }

  #nameOf(key: string): string {
    const [table, name] = [this.#tableIn(key), key.slice(key.lastIndexOf('/') + 1, -'.json'.length)];
    return table ? `${table}:${name}` : name;
  }

  #endOf(key: string): string {
    return `${this.#nameOf(key)}.${END_OF_OBJECT}`;
  }

  #idOf(key: string, { record: { cluster, topic, partition, offset } }: SetAsideRecord): string {
    return `${this.#nameOf(key)}.${String(offset).padStart(12, '0')}-${contentId(`${cluster} ${topic} ${partition}`).slice(0, 6)}`;
  }

  #keyOf(id: string): string {
    const [, table, name] = ID.exec(id) ?? [];
    if (!name) throw new UnknownLetter(`"${id}" is not the id of a dead letter. List them to see their ids.`);
    const { project, flow } = this.#names;
    return `${setAsidePrefix('dead-letters', project, table ? `${flow}.${table}` : flow)}${name}.json`;
  }
}

async function redriveSelection(
  flow: CompiledFlow,
  { key, entries, kept }: Selection,
  ports: PipelinePorts,
): Promise<RetryReport[]> {
  return retrySetAside(flow, { kind: 'dead-letters', key, entries, kept }, ports);
}

function isLate({ untilMs }: Limits, clock: Clock): boolean {
  return untilMs !== undefined && clock.now() >= untilMs;
}
