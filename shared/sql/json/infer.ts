import { groupBy } from '../../core/collections.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { Column, DataType } from '../../core/values/types.ts';
import { fitInteger } from '../types/cast.ts';
import { arrayOf, BOOLEAN, DOUBLE, LONG, NULL, STRING, widerType } from '../types/coercion.ts';
import { decimalType, MAX_PRECISION } from '../types/decimal-types.ts';
import type { Json } from './tree.ts';

export interface Inference {
  readonly primitivesAsString: boolean;
  readonly prefersDecimal: boolean;
}

/** The type that Spark chooses for a sample of JSON. */
export function inferType(json: Json, inference: Inference): DataType {
  return settled(typeOf(json, inference)) ?? (json.kind === 'array' ? arrayOf(EMPTY_STRUCT) : EMPTY_STRUCT);
}

const EMPTY_STRUCT: DataType = { kind: 'struct', fields: [] };

function typeOf(json: Json, inference: Inference): DataType {
  if (json.kind === 'array') return arrayOf(merged(json.items.map((item) => typeOf(item, inference))));
  if (json.kind === 'object')
    return structOf(json.entries.map(([name, value]) => ({ name, type: typeOf(value, inference) })));
  if (json.kind === 'null' || json.text === '') return NULL;
  if (json.kind === 'string' || inference.primitivesAsString) return STRING;
  return json.kind === 'boolean' ? BOOLEAN : numberType(json.text, inference.prefersDecimal);
}

/** The narrowest of bigint, decimal and double that Spark would read this number as. */
export function numberType(text: string, prefersDecimal: boolean): DataType {
  const [value, isWhole] = [Decimal.parse(text), /^[+-]?\d+$/.test(text)];
  if (!value || !(isWhole || prefersDecimal)) return DOUBLE;
  if (isWhole && fitInteger(value.unscaled, 'long') !== null) return LONG;
  const precision = Math.max(String(value.unscaled).replace('-', '').length, value.scale);
  return precision > MAX_PRECISION ? DOUBLE : decimalType(precision, value.scale);
}

function structOf(fields: readonly Column[]): DataType {
  return {
    kind: 'struct',
    fields: fields.toSorted((left, right) => Number(left.name > right.name) - Number(left.name < right.name)),
  };
}

function mergedFields(fields: readonly Column[]): Column[] {
  return [...groupBy(fields, ({ name }) => name)].map(([name, same]) => ({
    name,
    type: merged(same.map(({ type }) => type)),
  }));
}

/** Values that have no type in common are kept as text. */
function merged(all: readonly DataType[]): DataType {
  const types = all.filter(({ kind }) => kind !== 'null');
  if (types.length <= 1) return types[0] ?? NULL;
  if (types.every((type) => type.kind === 'struct'))
    return structOf(mergedFields(types.flatMap(({ fields }) => fields)));
  if (types.every((type) => type.kind === 'array'))
    return arrayOf(merged(types.map(({ element }) => element)));
  return types.reduce((left, right) => widerType(left, right, false) ?? STRING);
}

/** What was only ever null becomes a string, and a struct without fields is dropped. */
function settled(type: DataType): DataType | undefined {
  if (type.kind === 'array') {
    const element = settled(type.element);
    return element && arrayOf(element);
  }
  if (type.kind !== 'struct') return type.kind === 'null' ? STRING : type;
  const fields = type.fields.flatMap(({ name, type: own }) => {
    const kept = settled(own);
    return kept ? [{ name, type: kept }] : [];
  });
  return fields.length > 0 ? { kind: 'struct', fields } : undefined;
}
