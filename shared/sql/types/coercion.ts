import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import {
  type DataType,
  isFloating,
  isNested,
  isNumeric,
  isTemporal,
  isText,
  typeName,
} from '../../core/values/types.ts';
import { asDecimalType, widerDecimalType } from './decimal-types.ts';
import { isCounted, spanning } from './intervals.ts';

/** Spark's implicit conversions, with ANSI mode off. */

export const BOOLEAN: DataType = { kind: 'boolean' };
export const INT: DataType = { kind: 'int' };
export const LONG: DataType = { kind: 'long' };
export const DOUBLE: DataType = { kind: 'double' };
export const STRING: DataType = { kind: 'string' };
export const NULL: DataType = { kind: 'null' };
export const BINARY: DataType = { kind: 'binary' };
export const DATE: DataType = { kind: 'date' };
export const TIMESTAMP: DataType = { kind: 'datetime' };
export const TIMESTAMP_NTZ: DataType = { kind: 'datetime', isZoneless: true };

export const arrayOf = (element: DataType): DataType => ({ kind: 'array', element });

const NUMERIC_ORDER = ['byte', 'short', 'int', 'long', 'float', 'double'];

export function sameType(left: DataType, right: DataType): boolean {
  return typeName(left) === typeName(right) && isZoneless(left) === isZoneless(right);
}

/** Whether two types differ at most in the names of their structs' fields. */
export function sameShape(left: DataType, right: DataType): boolean {
  if (left.kind === 'array' && right.kind === 'array') return sameShape(left.element, right.element);
  if (left.kind !== 'struct' || right.kind !== 'struct') return sameType(left, right);
  return (
    left.fields.length === right.fields.length &&
    left.fields.every(({ type }, index) => sameShape(type, at(right.fields, index).type))
  );
}

export function isZoneless(type: DataType): boolean {
  return type.kind === 'datetime' && type.isZoneless === true;
}

/** A type that holds both, or undefined. With `viaText`, a string takes in numbers and dates. */
export function widerType(left: DataType, right: DataType, viaText = true): DataType | undefined {
  if (sameType(left, right) || right.kind === 'null') return left;
  if (left.kind === 'null') return right;
  if (isNumeric(left) && isNumeric(right)) return widerNumericType(left, right);
  if (isTemporal(left) && isTemporal(right))
    return left.kind === 'date' ? right : right.kind === 'date' ? left : TIMESTAMP;
  if (isCounted(left) && isCounted(right)) return spanning([...left.fields, ...right.fields]);
  if (isNested(left) || isNested(right)) return widerNestedType(left, right, viaText);
  const fitsText = (type: DataType): boolean =>
    isText(type) || (viaText && (isNumeric(type) || isTemporal(type)));
  return (isText(left) || isText(right)) && fitsText(left) && fitsText(right) ? STRING : undefined;
}

export function commonType(types: readonly DataType[], what: string, viaText = true): DataType {
  // Strings go first, because they can take in two types that have no common type of their own.
  const ordered = [...types.filter(isText), ...types.filter((type) => !isText(type))];
  return ordered.reduce((common, type) => {
    const wider = widerType(common, type, viaText);
    if (!wider)
      throw new InvalidExpression(
        `${what} mix ${typeName(common)} with ${typeName(type)}. Cast one of them.`,
      );
    return wider;
  }, NULL);
}

/** The type in which two values are compared. Here, unlike elsewhere, a string gives way to the other. */
export function comparisonType(left: DataType, right: DataType): DataType {
  const other = isText(left) ? right : left;
  if (isText(left) !== isText(right) && !['null', 'interval'].includes(other.kind) && !isNested(other)) {
    return other.kind === 'decimal' ? DOUBLE : other;
  }
  const wider = widerType(left, right, false);
  if (!wider)
    throw new InvalidExpression(
      `Cannot compare ${typeName(left)} with ${typeName(right)}. Cast one of them.`,
    );
  return wider;
}

function widerNumericType(left: DataType, right: DataType): DataType {
  if (left.kind !== 'decimal' && right.kind !== 'decimal') {
    return NUMERIC_ORDER.indexOf(left.kind) > NUMERIC_ORDER.indexOf(right.kind) ? left : right;
  }
  return isFloating(left) || isFloating(right)
    ? DOUBLE
    : widerDecimalType(asDecimalType(left), asDecimalType(right));
}

function widerNestedType(left: DataType, right: DataType, viaText: boolean): DataType | undefined {
  if (left.kind === 'array' && right.kind === 'array') {
    const element = widerType(left.element, right.element, viaText);
    return element && { kind: 'array', element };
  }
  if (left.kind === 'map' && right.kind === 'map') {
    const [key, value] = [
      widerType(left.key, right.key, viaText),
      widerType(left.value, right.value, viaText),
    ];
    return key && value && { kind: 'map', key, value };
  }
  if (left.kind !== 'struct' || right.kind !== 'struct' || left.fields.length !== right.fields.length)
    return undefined;
  const fields = left.fields.flatMap(({ name, type }, index) => {
    const wider = widerType(type, at(right.fields, index).type, viaText);
    return wider ? [{ name, type: wider }] : [];
  });
  return fields.length === left.fields.length ? { kind: 'struct', fields } : undefined;
}
