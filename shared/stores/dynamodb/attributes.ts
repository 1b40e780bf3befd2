import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { RowError } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import { type DataType, isNumeric, type Present } from '../../core/values/types.ts';
import { encodableText, type TextRecord } from '../documents/text-records.ts';

export type Item = Record<string, AttributeValue>;

const MAX_DIGITS = 38;

/** @throws RowError */
export function attributeOf(name: string, value: Present, type: DataType): AttributeValue {
  if (type.kind === 'boolean') return { BOOL: value as boolean };
  if (type.kind === 'binary') return { B: value as Buffer };
  const text = encodableText(name, value, type);
  return isNumeric(type) ? numberAttribute(name, text) : { S: text };
}

/** @throws RowError unless DynamoDB holds the number exactly. */
export function numberAttribute(name: string, text: string): AttributeValue {
  const number = Decimal.parse(text);
  if (number) {
    const digits = String(number.unscaled).replace('-', '');
    const exponent = digits.length - number.scale - 1;
    const fits = digits.replace(/0+$/, '').length <= MAX_DIGITS && exponent >= -130 && exponent <= 125;
    if (number.sign === 0) return { N: '0' };
    if (fits) return { N: number.withoutTrailingZeros().toString() };
  }
  throw new RowError(
    'OUT_OF_RANGE',
    `Column "${name}" does not fit a DynamoDB number, which has ${MAX_DIGITS} digits and lies between 1e-130 and 1e126. Round it, or cast it to string.`,
  );
}

/** The members of a map are also there by their dotted paths. */
export function recordOf(item: Item): TextRecord {
  const entries = (members: Item, prefix: string): [string, string][] =>
    Object.entries(members).flatMap(([name, value]): [string, string][] =>
      value.NULL
        ? []
        : [...entries(value.M ?? {}, `${prefix}${name}.`), [prefix + name, attributeText(value)]],
    );
  return new Map(entries(item, ''));
}

export function attributeText(value: AttributeValue): string {
  if (value.N !== undefined) return Decimal.parse(value.N)?.withoutTrailingZeros().toString() ?? value.N;
  return value.S ?? (value.B ? Buffer.from(value.B).toString('base64') : attributeJson(value));
}

function attributeJson(value: AttributeValue): string {
  if (value.M) {
    const members = Object.entries(value.M).map(
      ([name, own]) => `${JSON.stringify(name)}:${attributeJson(own)}`,
    );
    return `{${members.join(',')}}`;
  }
  const elements: AttributeValue[] | undefined =
    value.L ??
    value.SS?.map((S) => ({ S })) ??
    value.NS?.map((N) => ({ N })) ??
    value.BS?.map((B) => ({ B }));
  if (elements) return `[${elements.map(attributeJson).join(',')}]`;
  if (value.S !== undefined || value.B) return JSON.stringify(attributeText(value));
  return value.N ?? String(value.BOOL ?? null);
}
