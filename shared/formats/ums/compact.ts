import { lastResult } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import type { Value } from '../../core/values/types.ts';
import type { CellReader, UmsType } from '../cells.ts';
import type { DecodedMessage } from '../decoded.ts';
import type { Parsed } from '../json-message.ts';
import { requireSize } from '../limits.ts';
import { columnsOf, decodedRows, readersOf, timeIndexOf } from './message.ts';
import { Scanner } from './scanner.ts';
import type { UmsColumn } from './schema.ts';

/**
 * UMS as producers write it: no spaces, the payload last, and every cell a string or null. Reading that
 * straight from its bytes spares a tree of JSON, and a string for every number.
 */

/** What `decodeUms` would give. Undefined for any other spelling and for any fault, which it has to judge. */
export function decodeCompactUms(
  bytes: Buffer,
  head: Parsed | RowError,
  settings: TimeSettings,
): DecodedMessage | undefined {
  if (head instanceof RowError || head.payloadAt === undefined) return undefined;
  try {
    const columns = columnsOf(head.body);
    const rows = new PayloadReader(new Scanner(bytes, head.payloadAt), columns, settings).rows();
    requireSize(rows?.length ?? 0, 0);
    return rows && decodedRows(columns, rows);
  } catch (error) {
    if ([RowError, SyntaxError, RangeError].some((fault) => error instanceof fault)) return undefined;
    throw error;
  }
}

const layoutOf = lastResult((columns: readonly UmsColumn[]) => ({
  types: columns.map(({ type }) => type.kind),
  readers: readersOf(columns),
  timeIndex: timeIndexOf(columns),
}));

class PayloadReader {
  readonly #scanner: Scanner;
  readonly #types: readonly UmsType[];
  readonly #readers: readonly CellReader[];
  readonly #timeIndex: number;
  readonly #settings: TimeSettings;
  /** A message's rows mostly share their time, and one with an offset is slow to read. */
  readonly #readTime = lastResult((text: string) =>
    (this.#readers[this.#timeIndex] as CellReader)(text, this.#settings),
  );

  constructor(scanner: Scanner, columns: readonly UmsColumn[], settings: TimeSettings) {
    this.#scanner = scanner;
    ({ types: this.#types, readers: this.#readers, timeIndex: this.#timeIndex } = layoutOf(columns));
    this.#settings = settings;
  }

  rows(): Value[][] | undefined {
    const rows: Value[][] = [];
    if (!this.#scanner.skip('[{"tuple":[')) return undefined;
    do {
      const row = this.#row();
      if (!row) return undefined;
      rows.push(row);
    } while (this.#scanner.skip(']},{"tuple":['));
    return this.#scanner.skip(']}]}') && this.#scanner.isAtEnd ? rows : undefined;
  }

  #row(): Value[] | undefined {
    const values: Value[] = new Array(this.#types.length);
    for (let index = 0; index < values.length; index++) {
      if (index > 0 && !this.#scanner.skipComma()) return undefined;
      const value = this.#usualCell(this.#types[index] as UmsType) ?? this.#anyCell(index);
      if (value === undefined) return undefined;
      values[index] = value;
    }
    return values[this.#timeIndex] === null ? undefined : values;
  }

  #usualCell(type: UmsType): Value | undefined {
    if (type === 'long' || type === 'int' || type === 'decimal') return this.#scanner.quotedNumber(type);
    return type === 'datetime' || type === 'date' ? this.#scanner.quotedTime(type) : undefined;
  }

  #anyCell(index: number): Value | undefined {
    const text = this.#scanner.string();
    if (text === undefined) return this.#scanner.skip('null') ? null : undefined;
    return index === this.#timeIndex
      ? this.#readTime(text)
      : (this.#readers[index] as CellReader)(text, this.#settings);
  }
}
