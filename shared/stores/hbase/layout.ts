import type { Change, Shape } from '../../core/changes/change.ts';
import { at } from '../../core/collections.ts';
import { Misfit, orRowError, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type Column, columnIndex, type Present } from '../../core/values/types.ts';
import { joinedKey, keyPartText } from '../documents/keys.ts';
import { compareRecord } from '../documents/text-records.ts';
import { type Cell, storedCells } from '../documents/tree.ts';
import { type CompareOptions, type Comparison, uncompared } from '../sink.ts';
import { type Cells, cellBytes, cellText, cellValue, encodingMisfit, type Reading } from './cells.ts';
import { checkedKey, type RowKey, readRowKey } from './row-key.ts';
import type { HBaseSinkSettings } from './settings.ts';

export interface Put {
  readonly change: Change;
  readonly key: string;
  readonly keyCells: readonly Cell[];
  readonly cells: Cells;
}

const VERSION: Column = { name: ID_FIELD, type: { kind: 'long' } };

const COLLISION = new RowError(
  'KEY_COLLISION',
  "The row key belongs to a row with other keys. Use a rowKey that keeps the keys' values apart.",
);
const BAD_VERSION = new Misfit(
  'BAD_STORED_VERSION',
  `The stored row's ${ID_FIELD} is not a long. Check the sink's encoding, or mend the row.`,
);

/** How a sink's changes lie in its table. */
export class Layout {
  readonly #settings: HBaseSinkSettings & Reading;
  readonly #rowKey: RowKey | undefined;

  constructor(settings: HBaseSinkSettings, time: TimeSettings) {
    this.#settings = { ...settings, time };
    this.#rowKey = settings.rowKey === undefined ? undefined : readRowKey(settings.rowKey);
  }

  /** @throws RowError */
  putOf(shape: Shape, change: Change): Put {
    const keyCells = shape.keys.map((index) => ({
      ...at(shape.columns, index),
      value: at(change.values, index),
    }));
    for (const cell of keyCells) requireFilled(cell);
    const row = [...storedCells(shape, change), { ...VERSION, value: change.version }];
    const cells = new Map(row.map((cell) => [cell.name, cellBytes(cell, this.#settings)]));
    return { change, key: checkedKey(this.#spell(keyCells)), keyCells, cells };
  }

  /** Null if the row has none. A failure if this put must leave the row alone. */
  versionIn(stored: Cells, put: Put): bigint | null | RowError | Misfit {
    const misfit = encodingMisfit(stored, this.#settings.encoding);
    if (misfit) return misfit;
    if (this.#belongsToAnother(stored, put)) return COLLISION;
    const version = orRowError(() => cellValue(stored, VERSION, this.#settings) as bigint | null);
    return version instanceof RowError ? BAD_VERSION : version;
  }

  compare(stored: Cells | undefined, shape: Shape, put: Put, options?: CompareOptions): Comparison {
    if (!stored) return { kind: 'absent' };
    const version = this.versionIn(stored, put);
    if (version instanceof Error) return uncompared(version);
    // What the settings let a write change is no difference.
    const written = storedCells(shape, put.change).map((cell) => ({
      ...cell,
      value: cellValue(put.cells, cell, this.#settings),
    }));
    const record = new Map([[ACTIVE_FIELD, '1']]);
    for (const column of [...written, VERSION]) {
      const text = orRowError(() => cellText(stored, column, this.#settings));
      if (text instanceof RowError) record.set(column.name, `0x${stored.get(column.name)?.toString('hex')}`);
      else if (text !== null) record.set(column.name, text);
    }
    return compareRecord(record, written, this.#settings.time, options);
  }

  #spell(keyCells: readonly Cell[]): string {
    const texts = keyCells.map(({ value, type }) => keyPartText(value as Present, type));
    if (!this.#rowKey) return joinedKey(texts, 'escaped');
    return this.#rowKey.spell(this.#rowKey.columns.map((name) => at(texts, columnIndex(keyCells, name))));
  }

  /**
   * The stored keys differ from the put's, yet spell the same row key. To differ is not enough, because the
   * original trims a value in its cell and not in the row key.
   */
  #belongsToAnother(stored: Cells, { key, keyCells }: Put): boolean {
    const identity = (cells: readonly Cell[]): string => canonicalKey(cells.map(({ value }) => value));
    const verdict = orRowError(() => {
      const held = keyCells.map((cell) => ({ ...cell, value: cellValue(stored, cell, this.#settings) }));
      if (held.some(({ value }) => value === null)) return false;
      return identity(held) !== identity(keyCells) && this.#spell(held) === key;
    });
    return verdict === true;
  }
}

/** Whatever `onEmpty` says, since the key's cell would then be that of another key. */
function requireFilled({ name, type, value }: Cell): void {
  if (keyPartText(value as Present, type) === '')
    throw new RowError('EMPTY_VALUE', `Key "${name}" is empty. Give it a value in a SQL step.`);
}
