import type { Change, Shape } from '../../core/changes/change.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import { at, chunks } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD } from '../../core/row.ts';
import { joinedKey, keyParts } from '../documents/keys.ts';
import { compareRecord, encodableText } from '../documents/text-records.ts';
import { storedCells } from '../documents/tree.ts';
import { Misfit } from '../misfit.ts';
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
import type { RedisConnection } from './connection.ts';
import { GUARDED_WRITE, type Verdict } from './guard.ts';
import { belongsTo, readHashes } from './read.ts';
import { type RedisSinkSettings, sinkSettings } from './settings.ts';

/** Redis serves nobody else while a script runs. */
const ROWS_PER_CALL = 250;

interface Hash {
  readonly change: Change;
  readonly name: string;
  readonly key: readonly (readonly [string, string])[];
  /** Fields and their values, in turn. */
  readonly present: readonly string[];
  readonly absent: readonly string[];
}

const FAILURES = {
  collision: new RowError(
    'KEY_COLLISION',
    "The hash of this name holds a row with another key. Use keySpelling: escaped, or a table whose name does not begin like another's.",
  ),
  wrongType: new Misfit('WRONG_TYPE', "The Redis key of this row's name is not a hash. Remove or rename it."),
};

export class RedisSink implements Sink {
  readonly #target: SinkTarget;
  readonly #settings: RedisSinkSettings;
  readonly #connection: RedisConnection;
  readonly #table: string;

  constructor(target: SinkTarget, connection: RedisConnection) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#connection = connection;
    this.#table = `${target.namespace.database}_${target.namespace.table}`;
  }

  async write({ shape, changes }: CheckedBatch): Promise<WriteResult> {
    const { hashes, failed } = this.#encode(shape, changes);
    const stale = new Set<Change>();
    for (const chunk of chunks(hashes, ROWS_PER_CALL)) {
      for (const [index, verdict] of (await this.#send(shape, chunk)).entries()) {
        const { change } = at(chunk, index);
        if (verdict === 'stale') stale.add(change);
        else if (verdict !== 'written') failed.set(change, FAILURES[verdict]);
      }
    }
    return { stale, failed };
  }

  async check({ shape, changes }: CheckedBatch): Promise<SinkCheck> {
    return { failed: this.#encode(shape, changes).failed };
  }

  async compare(shape: Shape, changes: readonly Change[], options?: CompareOptions): Promise<Comparison[]> {
    const found = new Map<Change, Comparison>();
    for (const chunk of chunks(this.#encode(shape, changes).hashes, ROWS_PER_CALL)) {
      const names = chunk.map(({ name }) => name);
      const replies = await this.#connection.use((client) => readHashes(client, names));
      for (const [index, { change, key }] of chunk.entries()) {
        const stored = replies[index];
        if (stored instanceof RowError || (stored && !belongsTo(stored, key))) continue;
        found.set(change, compareRecord(stored, storedCells(shape, change), this.#target.time, options));
      }
    }
    return changes.map((change) => found.get(change) ?? { kind: 'unwritable' });
  }

  #send(shape: Shape, hashes: readonly Hash[]): Promise<Verdict[]> {
    const names = [...hashes.map(({ name }) => name), ...(this.#settings.listKeys ? [this.#table] : [])];
    const rows = hashes.map(({ change, key, present, absent }) =>
      JSON.stringify({ version: String(change.version), key, present, absent }),
    );
    const options = JSON.stringify({
      overwritesEqual: this.#target.overwritesEqual,
      replaces: clearsOthers(shape),
      expiry: this.#settings.expireSeconds?.toString(),
    });
    return this.#connection.use(
      (client) => client.eval(GUARDED_WRITE, names.length, ...names, ...rows, options) as Promise<Verdict[]>,
    );
  }

  #encode(shape: Shape, changes: readonly Change[]): { hashes: Hash[]; failed: Failures } {
    const { encoded, failed } = encodeEach(changes, (change) => this.#hashOf(shape, change));
    return { hashes: encoded, failed };
  }

  #hashOf(shape: Shape, change: Change): Hash {
    const parts = keyParts(shape, change);
    const key = shape.keys.map((index, part) => [at(shape.columns, index).name, at(parts, part)] as const);
    const [present, absent] = [[] as string[], [] as string[]];
    for (const { name, value, type } of storedCells(shape, change)) {
      if (value === null) absent.push(name);
      // The original marks a deleted hash with -1.
      else if (name === ACTIVE_FIELD) present.push(name, value === 1 ? '1' : '-1');
      else present.push(name, encodableText(name, value, type));
    }
    // The last value of a field wins, so the key is stored as the hash's name spells it.
    present.push(...key.flat());
    const prefix = this.#settings.keyPrefix ? `${this.#table}_` : '';
    return { change, name: prefix + joinedKey(parts, this.#settings.keySpelling), key, present, absent };
  }
}
