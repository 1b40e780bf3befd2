import type { Change, Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import { Outage, RowError } from '../../core/errors.ts';
import { ID_FIELD } from '../../core/row.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import type {
  CheckedBatch,
  CompareOptions,
  Comparison,
  Sink,
  SinkCheck,
  SinkTarget,
  WriteResult,
} from '../sink.ts';
import { type Cells, NULL_CELL } from './cells.ts';
import { Family, fewAtOnce } from './family.ts';
import type { Gateway } from './gateway.ts';
import { Layout, type Put } from './layout.ts';
import { sinkSettings } from './settings.ts';

/** A round is lost only to another writer's success, so few are needed. */
const MAX_ROUNDS = 12;

const CONTENDED = new Outage('CONTENDED', 'Other writers kept changing the row.', { transient: true });

type Verdict = 'written' | 'stale' | 'overtaken' | RowError | Outage;

export class HBaseSink implements Sink {
  readonly #overwritesEqual: boolean;
  readonly #layout: Layout;
  readonly #family: Family;

  constructor({ namespace, settings, time, overwritesEqual }: SinkTarget, gateway: Gateway) {
    const own = sinkSettings.parse(settings);
    this.#overwritesEqual = overwritesEqual;
    this.#layout = new Layout(own, time);
    this.#family = new Family(gateway, namespace.database, namespace.table, own.columnFamily);
  }

  async write({ shape, changes }: CheckedBatch): Promise<WriteResult> {
    const { puts, failed } = this.#encode(shape, changes);
    const stale = new Set<Change>();
    let waiting = puts;
    for (let round = 0; round < MAX_ROUNDS && waiting.length > 0; round++) {
      const stored = await this.#family.get(waiting.map(({ key }) => key));
      const verdicts = await fewAtOnce(waiting, (put) => this.#put(shape, put, stored.get(put.key)));
      for (const [index, { change }] of waiting.entries()) {
        const verdict = verdicts[index];
        if (verdict === 'stale') stale.add(change);
        else if (verdict instanceof Error) failed.set(change, verdict);
      }
      waiting = waiting.filter((_, index) => verdicts[index] === 'overtaken');
    }
    for (const { change } of waiting) failed.set(change, CONTENDED);
    return { stale, failed };
  }

  async check({ shape, changes }: CheckedBatch): Promise<SinkCheck> {
    await this.#family.probe();
    return { failed: this.#encode(shape, changes).failed };
  }

  async compare(shape: Shape, changes: readonly Change[], options?: CompareOptions): Promise<Comparison[]> {
    const { puts } = this.#encode(shape, changes);
    const stored = await this.#family.get(puts.map(({ key }) => key));
    const found = new Map(
      puts.map((put) => [put.change, this.#layout.compare(stored.get(put.key), shape, put, options)]),
    );
    return changes.map((change) => found.get(change) ?? { kind: 'unwritable' });
  }

  async #put(shape: Shape, put: Put, stored: Cells = new Map()): Promise<Verdict> {
    const version = this.#layout.versionIn(stored, put);
    if (version instanceof Error) return version;
    if (isStale(version, put.change.version, this.#overwritesEqual)) return 'stale';
    const cleared = clearsOthers(shape) ? [...stored.keys()] : [];
    const cells = new Map([...cleared.map((name) => [name, NULL_CELL] as const), ...put.cells]);
    const outcome = await this.#family.putIfUnchanged(put.key, cells, stored.get(ID_FIELD) ?? NULL_CELL);
    if (outcome instanceof RowError) return outcome;
    return outcome ? 'written' : 'overtaken';
  }

  #encode(shape: Shape, changes: readonly Change[]): { puts: Put[]; failed: Failures } {
    const { encoded, failed } = encodeEach(changes, (change) => this.#layout.putOf(shape, change));
    return { puts: encoded, failed };
  }
}
