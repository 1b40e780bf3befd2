import { at } from '../../core/collections.ts';
import { Misfit, orRowError, RowError } from '../../core/errors.ts';
import type { Column, DataType, Present } from '../../core/values/types.ts';
import { cellReader } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import { keyPartText } from '../documents/keys.ts';
import { type Cells, cellText, encodingMisfit, type Reading } from './cells.ts';
import type { HBaseQuery } from './lookup-query.ts';

/** A cell does not say its type, and the Flow's column need not have the same one. A string is any text cell. */
const CELL_TYPES: readonly DataType[] = (
  ['string', 'int', 'long', 'float', 'double', 'decimal', 'boolean', 'binary', 'date', 'datetime'] as const
).map((kind) => ({ kind }));

/**
 * The cells that a lookup names in "where". It asks only for the row keys that their values spell, so its
 * misses are true only if the table's rows lie under those keys.
 */
export class KeyCells {
  readonly #columns: readonly Column[];
  readonly #spellings: HBaseQuery['spellings'];
  readonly #reading: Reading;

  constructor(columns: readonly Column[], spellings: HBaseQuery['spellings'], reading: Reading) {
    this.#columns = columns;
    this.#spellings = spellings;
    this.#reading = reading;
  }

  /** Whether the row has these values. The original trims a value in its cell, and not in the row key. */
  hold(cells: Cells, texts: readonly string[]): boolean {
    return this.#columns.every((column, index) => {
      const [held, text] = [this.#textsOf(cells, column), at(texts, index)];
      return held.includes(text) || held.includes(text.trim());
    });
  }

  /** @throws Misfit if a lookup of one of these rows' own values would miss it, or none has the cells. */
  requireReachable(rows: ReadonlyMap<string, Cells>): void {
    const lacked = (cells: Cells): Column | undefined => this.#columns.find(({ name }) => !cells.has(name));
    const complete = [...rows].filter(([, cells]) => !lacked(cells));
    const [absent] = [...rows.values()].map(lacked);
    if (absent && complete.length === 0)
      throw new Misfit(
        'BAD_NAME',
        `A row of the lookup's table has no cell "${absent.name}". Name the sink's keys in "where", or use joinby.`,
      );
    for (const [rowKey, cells] of complete)
      if (!this.#spell(cells, rowKey))
        throw encodingMisfit(cells, this.#reading.encoding) ?? this.#otherKeys();
  }

  #spell(cells: Cells, rowKey: string): boolean {
    let keys: string[][] = [[]];
    for (const column of this.#columns) {
      const texts = this.#textsOf(cells, column).filter((text) => bare(rowKey).includes(bare(text)));
      keys = keys.flatMap((start) => texts.map((text) => [...start, text]));
    }
    return keys.flatMap(this.#spellings).some((spelling) => bare(spelling) === bare(rowKey));
  }

  /** How the lookup would spell each value that the cell may stand for. */
  #textsOf(cells: Cells, { name, type: own }: Column): string[] {
    const { time } = this.#reading;
    const texts = CELL_TYPES.flatMap((type) => {
      const text = orRowError(() => cellText(cells, { name, type }, { encoding: 'binary', time }));
      if (typeof text !== 'string') return [];
      const respelt = orRowError(() => keyPartText(cellReader(umsType(own))(text, time) as Present, own));
      return [respelt instanceof RowError ? text : respelt];
    });
    return [...new Set(texts)];
  }

  #otherKeys(): Misfit {
    const names = this.#columns.map(({ name }) => name).join(', ');
    return new Misfit(
      'WRONG_ROW_KEY',
      `The row keys of the lookup's table are not made of (${names}), so "where" would miss its rows. List all of the sink's keys in their order, and give them values of the same types. If the sink has a rowKey, write that after joinby.`,
    );
  }
}

/** Without the padding and the escapes, which a row key may or may not have. */
function bare(text: string): string {
  return text.replace(/[\s\\]/g, '');
}
