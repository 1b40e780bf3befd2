import { isUtf8 } from 'node:buffer';
import { Misfit, RowError } from '../../core/errors.ts';
import { ACTIVE_FIELD, ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { valueText } from '../../core/values/text.ts';
import type { Column, Value } from '../../core/values/types.ts';
import { cellReader } from '../../formats/cells.ts';
import { umsType } from '../../formats/ums/encode.ts';
import { encodableText } from '../documents/text-records.ts';
import type { Cell } from '../documents/tree.ts';
import { codecOf, datetimeAtMillis, epochMillis, longBytes, UNREADABLE, wholeMillis } from './binary.ts';
import type { HBaseSinkSettings } from './settings.ts';

export type Encoding = HBaseSinkSettings['encoding'];

/** The cells of one family of a row, by qualifier. */
export type Cells = ReadonlyMap<string, Buffer>;

export interface Reading {
  readonly encoding: Encoding;
  readonly time: TimeSettings;
}

type Writing = HBaseSinkSettings & Reading;

/** A put cannot remove a cell, so a null is an empty one, as in the original. */
export const NULL_CELL: Buffer = Buffer.alloc(0);

/** @throws RowError */
export function cellBytes({ name, type, value }: Cell, writing: Writing): Buffer {
  if (value === null) return NULL_CELL;
  const codec = writing.encoding === 'binary' ? codecOf(umsType(type)) : undefined;
  const zone = writing.time.timeZone;
  if (isEventTime({ name, type })) {
    const millis = epochMillis(value as string, zone);
    return codec || writing.timeEncoding === 'binary' ? longBytes(millis) : Buffer.from(String(millis));
  }
  if (codec && type.kind === 'datetime') checkInstant(name, value as string, writing);
  const bytes = codec ? codec.write(value, zone) : Buffer.from(encodableText(name, value, type));
  if (bytes.length > 0 || writing.onEmpty === 'setNull') return bytes;
  if (writing.onEmpty === 'space') return type.kind === 'string' ? Buffer.from(' ') : bytes;
  throw new RowError(
    'EMPTY_VALUE',
    `Column "${name}" is empty, which HBase would read as null. Set the sink's onEmpty to "space" or "setNull".`,
  );
}

/** The UMS text of a cell. @throws RowError if its bytes cannot be of this type. */
export function cellText(cells: Cells, column: Column, { encoding, time }: Reading): string | null {
  const bytes = cells.get(column.name);
  if (!bytes?.length) return null;
  if (isEventTime(column) && /^-?\d+$/.test(String(bytes)))
    return datetimeAtMillis(BigInt(String(bytes)), time.timeZone);
  const isBinary = encoding === 'binary' || (isEventTime(column) && bytes.length === 8);
  const codec = isBinary ? codecOf(umsType(column.type)) : undefined;
  if (codec ? bytes.length !== (codec.length ?? bytes.length) : !isUtf8(bytes)) throw UNREADABLE;
  return codec ? valueText(codec.read(bytes, time.timeZone), column.type) : String(bytes);
}

/** @throws RowError */
export function cellValue(cells: Cells, column: Column, reading: Reading): Value {
  const text = cellText(cells, column, reading);
  return text === null ? null : cellReader(umsType(column.type))(text, reading.time);
}

/** Eight digits are also a binary long, so a wrong encoding would give wrong numbers and no error. */
export function encodingMisfit(cells: Cells, encoding: Encoding): Misfit | undefined {
  const [other, otherLength] = encoding === 'text' ? ['binary', 4] : ['text', 1];
  const active = cells.get(ACTIVE_FIELD);
  const hasTextId = encoding === 'binary' && /^\d+$/.test(String(cells.get(ID_FIELD)));
  if (active?.length ? active.length !== otherLength : !hasTextId) return undefined;
  return new Misfit(
    'WRONG_ENCODING',
    `The stored row has ${other} cells. Give the sink encoding: ${other}, or write TABLE(FAMILY, ${other}) in the lookup.`,
  );
}

function isEventTime({ name, type }: Column): boolean {
  return name === TIME_FIELD && type.kind === 'datetime';
}

function checkInstant(
  name: string,
  datetime: string,
  { subMilliseconds, time: { timeZone } }: Writing,
): void {
  if (subMilliseconds === 'reject' && wholeMillis(datetime) !== datetime)
    throw new RowError(
      'BAD_VALUE',
      `Column "${name}" is finer than milliseconds. Set the sink's subMilliseconds to "truncate", or use text cells.`,
    );
  if (timeZone.datetimeAtMicros(timeZone.epochMicros(datetime)) !== datetime)
    throw new RowError(
      'BAD_VALUE',
      `Column "${name}" is a time that ${timeZone.name} skips. Check the source's timeZone, or use text cells.`,
    );
}
