import * as z from 'zod';
import type { Schema } from '../core/changes/change.ts';
import type { Previous } from '../core/changes/moved-keys.ts';
import { at } from '../core/collections.ts';
import { orRowError, RowError } from '../core/errors.ts';
import { ID_FIELD } from '../core/row.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import { isObject, isSameJson } from '../core/values/json.ts';
import type { Column, Value } from '../core/values/types.ts';
import type { Source } from '../spec/source.ts';
import { type CellType, namedType, TYPE_NAMES } from './cell-types.ts';
import { type DecodedMessage, fieldError } from './decoded.ts';
import { type LooseRows, RowLayouts, type Slot, SYSTEM_COLUMNS, type Typing } from './row-layout.ts';

export const columnsSetting = z
  .record(z.string().min(1), z.string().refine(namedType, `Use one of: ${TYPE_NAMES.join(', ')}.`))
  .optional()
  .describe('Types for some columns, in place of those that are inferred or sent.');

export interface WithColumns {
  readonly columns?: z.output<typeof columnsSetting>;
}

/** What a message's rows get from the message as a whole. */
export interface RowContext extends Pick<DecodedMessage, 'order' | 'keyNames'> {
  readonly eventTime: string;
  /** Position -1 is for the keys that the message's rows have left. */
  versionAt(position: number): bigint;
}

const FIRST = SYSTEM_COLUMNS.length;

/** Turns one source's loose rows into typed ones. */
export class RowReader {
  readonly #layouts: RowLayouts;
  readonly #time: TimeSettings;

  constructor(source: WithColumns & Pick<Source, 'renames'>, time: TimeSettings) {
    this.#layouts = new RowLayouts(pinsOf(source));
    this.#time = time;
  }

  /** @throws RowError */
  read(loose: LooseRows, { eventTime, versionAt, order, keyNames }: RowContext): DecodedMessage {
    const layout = this.#layouts.of(loose.rows);
    const cells = loose.rows.map((row) => layout.cellsOf(row, null));
    const typing = layout.typing(loose, cells);
    const rows = cells.map((own, position) => {
      const values = new Array<Value>(FIRST + own.length);
      values[0] = versionAt(position);
      values[1] = eventTime;
      values[2] = loose.operation;
      return this.#fill(values, own, typing);
    });
    const previous = loose.before?.map((before, position) => {
      const own = cells[position];
      const changed =
        own && isObject(before) && onlyChanged(layout.cellsOf(before, undefined), own, typing.schema);
      return changed ? new EarlierValues(changed, typing, versionAt, this.#time) : undefined;
    });
    return {
      columns: typing.schema,
      rows,
      previous,
      timeOf: always(eventTime),
      oldestTime: eventTime,
      cautions: loose.cautions,
      order,
      keyNames,
    };
  }

  #fill(values: Value[], cells: readonly unknown[], { schema, types }: Typing): Value[] | RowError {
    let index = 0;
    try {
      for (; index < cells.length; index++) {
        const cell = cells[index];
        const isKnown = cell !== null && (schema[FIRST + index] as Column).gap !== 'unchanged';
        values[FIRST + index] = isKnown ? (types[index] as CellType).read(cell, this.#time) : null;
      }
      return values;
    } catch (error) {
      const { code, message } = fieldError(at(schema, FIRST + index), error);
      return new RowError(code, `${message} The source's "columns" can give it another type.`);
    }
  }
}

/** A type holds for its column under each of the names that this has had. */
function pinsOf({ columns = {}, renames = {} }: WithColumns & Pick<Source, 'renames'>): Slot[] {
  const pairs = Object.entries(renames).map(([old, name]) =>
    [old.slice(old.indexOf('.') + 1), name].map((own) => own.toLowerCase()),
  );
  return Object.entries(columns).flatMap(([name, type]) => {
    const [pin, names] = [namedType(type), new Set([name.toLowerCase()])];
    for (const known of names)
      for (const other of pairs.filter((pair) => pair.includes(known)).flat()) names.add(other);
    return names.size === 1
      ? [{ name, pin }]
      : [...names].map((own) => ({ name: own, pin, isRenamed: true }));
  });
}

/** Apart, so that the closure does not keep the parsed JSON alive. */
function always(time: string): () => string {
  return () => time;
}

/** The same list, with undefined for each cell that is as it was. Undefined if all of them are. */
function onlyChanged(earlier: unknown[], cells: readonly unknown[], schema: Schema): unknown[] | undefined {
  let hasChanged = false;
  for (let index = 0; index < earlier.length; index++) {
    const was = earlier[index];
    if (isSameJson(was, cells[index]) || (schema[FIRST + index] as Column).gap) earlier[index] = undefined;
    else hasChanged ||= was !== undefined;
  }
  return hasChanged ? earlier : undefined;
}

/** Reads a value only when it is asked for, which mostly is never: only those of a sink's key matter. */
class EarlierValues implements Previous {
  readonly #cells: readonly unknown[];
  readonly #typing: Typing;
  readonly #versionAt: RowContext['versionAt'];
  readonly #time: TimeSettings;

  constructor(
    cells: readonly unknown[],
    typing: Typing,
    versionAt: RowContext['versionAt'],
    time: TimeSettings,
  ) {
    this.#cells = cells;
    this.#typing = typing;
    this.#versionAt = versionAt;
    this.#time = time;
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  /** No stored row has a value that cannot be read, so such a value is passed over. */
  get(name: string): Value | undefined {
    const index = this.#typing.positions.get(name);
    if (index === undefined) return name === ID_FIELD ? this.#versionAt(-1) : undefined;
    const cell = this.#cells[index];
    if (cell === undefined || cell === null) return cell;
    const value = orRowError(() => at(this.#typing.types, index).read(cell, this.#time));
    return value instanceof RowError ? undefined : value;
  }
}
