import { at } from '../../core/collections.ts';
import { epochDays } from '../../core/values/calendar.ts';
import { valueText } from '../../core/values/text.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import {
  type DataType,
  isNested,
  isNumeric,
  isTemporal,
  type Present,
  type Value,
} from '../../core/values/types.ts';
import type { TimeWriter } from '../patterns/time-formats.ts';
import { isCounted } from '../types/intervals.ts';
import { sparkText } from '../types/to-text.ts';
import { doubleJson, quoteJson } from './tree.ts';

export interface JsonWriting {
  readonly timeZone: TimeZone;
  readonly writeTime: TimeWriter;
  readonly ignoresNullFields: boolean;
  readonly isPretty: boolean;
}

/** A typed value as `to_json` writes it. `indent` is that of the line on which the value starts. */
export function valueAsJson(value: Value, type: DataType, writing: JsonWriting, indent = ''): string {
  if (value === null) return 'null';
  if (!isNested(type)) return scalarJson(value, type, writing);
  const items = value as readonly Value[];
  if (type.kind === 'array') {
    const texts = items.map((item) => valueAsJson(item, type.element, writing, indent));
    return writing.isPretty ? `[${texts.map((text) => ` ${text}`).join()} ]` : `[${texts.join()}]`;
  }
  const inner = `${indent}  `;
  const member = (name: string, item: Value, own: DataType): string =>
    quoteJson(name) + (writing.isPretty ? ' : ' : ':') + valueAsJson(item, own, writing, inner);
  const members =
    type.kind === 'map'
      ? (items as readonly [Present, Value][]).map(([key, item]) =>
          member(keyText(key, type.key, writing), item, type.value),
        )
      : type.fields.flatMap((field, index) => {
          const item = items[index] ?? null;
          return item === null && writing.ignoresNullFields ? [] : member(field.name, item, field.type);
        });
  if (!writing.isPretty) return `{${members.join()}}`;
  return members.length === 0 ? '{ }' : `{${members.map((text) => `\n${inner}${text}`).join()}\n${indent}}`;
}

function scalarJson(value: Present, type: DataType, { writeTime }: JsonWriting): string {
  if (type.kind === 'float' || type.kind === 'double') return doubleJson(value as number, type.kind);
  if (type.kind === 'boolean' || isNumeric(type)) return sparkText(value, type);
  if (isTemporal(type)) return quoteJson(writeTime(value as string, type));
  return quoteJson(type.kind === 'interval' ? sparkText(value, type) : valueText(value, type));
}

/** Spark writes a key as it holds it, so a date is its days since 1970 and a struct is a list. */
function keyText(key: Value, type: DataType, writing: JsonWriting): string {
  if (key === null) return 'null';
  if (type.kind === 'array' || type.kind === 'struct') {
    const typeAt = (index: number): DataType =>
      type.kind === 'array' ? type.element : at(type.fields, index).type;
    return `[${(key as readonly Value[]).map((item, index) => keyText(item, typeAt(index), writing)).join()}]`;
  }
  if (type.kind === 'date') return String(epochDays(key as string));
  if (type.kind === 'datetime')
    return String((type.isZoneless ? TimeZone.UTC : writing.timeZone).epochMicros(key as string));
  return type.kind === 'binary' || isCounted(type) ? valueText(key, type) : sparkText(key, type);
}
