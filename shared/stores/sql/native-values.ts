import { isUtf8 } from 'node:buffer';
import type { ColumnCaution } from '../../core/changes/cautions.ts';
import { getOrCreate } from '../../core/collections.ts';
import { orRowError, RowError } from '../../core/errors.ts';
import { ExactNumber, isNumber, isObject, type JsonObject, textOf } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import {
  type Column,
  isNumeric,
  isText,
  isUntyped,
  type Present,
  type ScalarKind,
  type SentAs,
} from '../../core/values/types.ts';
import { inferredType, notFinite, PLAIN } from '../../formats/cell-types.ts';
import { parseExactly } from '../../formats/json-text.ts';
import { guess, looksEncoded, untypedType, type Wanted } from '../../formats/untyped.ts';
import { type CellOptions, type CellWriter, misfit } from './cells.ts';
import type { Dialect } from './dialect.ts';
import type { TableColumn } from './table.ts';

/** The engine has few types, so a value of a database's other types travels as text, JSON, bytes or a number. Here it gets its own back. */

export interface Writing extends CellOptions {
  readonly dialect: Pick<Dialect, 'cellWriter' | 'wantedBy' | 'elementOf'>;
  caution(code: ColumnCaution): void;
}

type Source = Pick<Column, 'type' | 'sentAs'>;
/** A value in another type. Undefined leaves it as it is. */
type Respell = (value: Present) => readonly [ScalarKind, Present] | undefined;

const DAY_MICROS = 86_400_000_000n;

const GIVE_A_TYPE =
  'Give it a type in the source\'s "columns", such as base64-decimal(SCALE), decimal, binary or string.';

export function nativeWriter(source: Source, column: TableColumn, writing: Writing): CellWriter {
  const write = typedWriter(source, column, writing);
  const [{ type, sentAs }, wanted] = [source, writing.dialect.wantedBy(column)];
  if (!isUntyped(sentAs) || wanted.kind === 'other' || !(type.kind === 'string' || type.kind === 'decimal'))
    return write;
  if (wanted.kind === 'text')
    return (value) => {
      if (typeof value === 'string' && looksEncoded(value, sentAs)) writing.caution('MAYBE_BASE64');
      return write(value);
    };
  if (type.kind === 'decimal' && wanted.kind === 'decimal') return write;
  const writers = new Map<string, CellWriter>();
  return (value) => {
    const read = orRowError(() => {
      const { type: own, caution } = guess(String(value), type.kind === 'string', sentAs, wanted);
      if (caution) writing.caution(caution);
      const cell = type.kind === 'string' ? value : own && new ExactNumber(String(value));
      const found = own && (own.standIn?.(cell) ?? own);
      return found && { found, value: found.read(cell, writing.time) as Present };
    });
    if (read instanceof RowError) throw misfit(column, 'BAD_VALUE', `${read.message}. ${GIVE_A_TYPE}`);
    if (!read) return write(value);
    const { kind, sentAs: native } = read.found;
    return getOrCreate(writers, kind, () => typedWriter({ type: { kind }, sentAs: native }, column, writing))(
      read.value,
    );
  };
}

function typedWriter(source: Source, column: TableColumn, writing: Writing): CellWriter {
  const plainFor = (type: Source['type']): CellWriter => writing.dialect.cellWriter(type, column, writing);
  const [plain, element] = [plainFor(source.type), writing.dialect.elementOf?.(column)];
  if (element) return arrayWriter(source, element, plain, writing);
  const respell = respellingOf(source, column, writing);
  if (!respell) return plain;
  const writers = new Map<ScalarKind, CellWriter>();
  return (value) => {
    const other = respell(value);
    return other
      ? getOrCreate(writers, other[0], () => plainFor({ kind: other[0] }))(other[1])
      : plain(value);
  };
}

function respellingOf({ type, sentAs }: Source, column: TableColumn, writing: Writing): Respell | undefined {
  const wanted = writing.dialect.wantedBy(column);
  const json = (value: Present): unknown => orRowError(() => parseExactly(valueText(value, type)));
  const ofObject =
    (spell: (object: JsonObject) => ReturnType<Respell>): Respell =>
    (value) => {
      const object = json(value);
      return isObject(object) && !(object instanceof RowError) ? spell(object) : undefined;
    };
  if (wanted.kind === 'interval' && isNumeric(type)) return intervalOf(type, sentAs, writing);
  if (wanted.kind === 'unsigned' && sentAs === 'untyped-connect-mysql') return unsignedOf(writing);
  if (wanted.kind === 'bits')
    return type.kind === 'string'
      ? isUntyped(sentAs)
        ? bitsInText(column)
        : undefined
      : bitsOf(column, wanted);
  if (sentAs?.startsWith('bit(') && /^(int\d|numeric)$/.test(column.baseType))
    return (value) => ['long', wholeOf(value)];
  if (type.kind === 'binary' && wanted.kind === 'text') return textInBytes(column, writing);
  if (column.baseType === 'timestamptz' && type.kind === 'datetime') return instantIn(writing);
  if (type.kind === 'string' && /^(numeric|float\d)$/.test(column.baseType))
    return (value) => (notFinite(value) === undefined ? undefined : ['double', notFinite(value) as number]);
  if (column.baseType === 'point')
    return ofObject(({ x, y }) => (isNumber(x) && isNumber(y) ? ['string', `(${x},${y})`] : undefined));
  if (column.baseType === 'hstore') return ofObject((object) => ['string', hstoreText(object)]);
  if (column.isSpatial && isText(type)) {
    const spell = ofObject((object) => spatialOf(object, column, writing));
    return (value) => spell(value) ?? requireTextOfShapes(column);
  }
  if (column.castType !== 'set' || (type.kind !== 'jsonarray' && type.kind !== 'array')) return undefined;
  return (value) => ['string', (json(value) as unknown[]).map(textOf).join(',')];
}

function intervalOf(type: Source['type'], sentAs: SentAs | undefined, writing: Writing): Respell {
  return (value) => {
    if (sentAs !== 'interval-micros') return void writing.caution('NUMBER_AS_SECONDS');
    // Debezium counts a day as 24 hours, and most long intervals are in days.
    const micros = BigInt(valueText(value, type));
    return ['string', `${micros / DAY_MICROS} days ${micros % DAY_MICROS} microseconds`];
  };
}

function unsignedOf(writing: Writing): Respell {
  return (value) => {
    if (!/^-\d{1,19}$/.test(String(value))) return undefined;
    writing.caution('GUESSED_UNSIGNED');
    return ['string', String(BigInt.asUintN(64, BigInt(String(value))))];
  };
}

/** Debezium sends a type that it does not know as the bytes of its text, and a column of such a type shows that. */
function textInBytes({ baseType }: TableColumn, writing: Writing): Respell {
  const isPlain = /^(text|varchar|bpchar)$/.test(baseType);
  return (value) =>
    isPlain || !isUtf8(value as Buffer) ? void writing.caution('BYTES_AS_BASE64') : ['string', String(value)];
}

function instantIn({ time: { timeZone }, caution }: Writing): Respell | undefined {
  if (timeZone === TimeZone.UTC) return undefined;
  return (value) => void (timeZone.repeats(value as string) && caution('REPEATED_HOUR'));
}

/** PostGIS reads a shape's text itself, and MySQL does not. */
function requireTextOfShapes(column: TableColumn): undefined {
  if (column.baseType !== 'bytea') return undefined;
  throw misfit(column, 'BAD_VALUE', 'takes a shape only as Debezium sends it. Make it text.');
}

function bitsInText(column: TableColumn): Respell {
  return (value) => {
    if (column.baseType !== 'int8' || !/^[01]{2,}$/.test(value as string)) return undefined;
    throw misfit(
      column,
      'BAD_VALUE',
      'is given digits that may be bits or a number. In a SQL step, use conv(VALUE, 2, 10) for bits, or cast a number.',
    );
  };
}

function wholeOf(value: Present): bigint {
  return Buffer.isBuffer(value)
    ? BigInt(`0x0${value.toString('hex')}`)
    : BigInt(typeof value === 'boolean' ? value : String(value));
}

/** MySQL takes bits as a number, and Postgres as their digits. */
function bitsOf({ baseType }: TableColumn, { digits = 0 }: Wanted): Respell {
  return (value) => {
    if (!Buffer.isBuffer(value) && !/^(\d+|true|false)$/.test(String(value))) return undefined;
    const whole = wholeOf(value);
    return ['string', baseType === 'int8' ? String(whole) : whole.toString(2).padStart(digits, '0')];
  };
}

/** Debezium sends a shape as WKB. MySQL keeps its SRID before that, and PostGIS reads the SRID as a prefix. */
function spatialOf(
  { wkb, srid }: JsonObject,
  { baseType }: TableColumn,
  { time }: Writing,
): ReturnType<Respell> {
  const shape = typeof wkb === 'string' ? orRowError(() => PLAIN.binary.read(wkb, time)) : undefined;
  if (!Buffer.isBuffer(shape)) return undefined;
  const id = Number(srid ?? 0) >>> 0;
  if (baseType !== 'bytea') return ['string', `SRID=${id};${shape.toString('hex')}`];
  const head = Buffer.alloc(4);
  head.writeUInt32LE(id);
  return ['binary', Buffer.concat([head, shape])];
}

function quoted(text: string | null): string {
  return text === null ? 'NULL' : `"${text.replace(/["\\]/g, '\\$&')}"`;
}

function hstoreText(object: JsonObject): string {
  return Object.entries(object)
    .map(([key, value]) => `${quoted(key)}=>${quoted(value === null ? null : textOf(value))}`)
    .join(', ');
}

/** Writes the members of a JSON value, each of which is checked as a column of its type would be. */
export function elementWriter(
  { sentAs }: Source,
  element: TableColumn,
  writing: Writing,
): (cell: unknown) => string | null {
  const native = sentAs?.endsWith('[]') ? (sentAs.slice(0, -2) as SentAs) : undefined;
  const writers = new Map<string, CellWriter>();
  return (cell) => {
    const isBytes = typeof cell === 'string' && (element.baseType === 'bytea' || native?.startsWith('bit('));
    const own = isBytes ? PLAIN.binary : isUntyped(sentAs) ? untypedType(cell, sentAs) : inferredType(cell);
    const source = { type: { kind: own.kind }, sentAs: native ?? own.sentAs };
    const write = getOrCreate(writers, own.kind + source.sentAs, () =>
      nativeWriter(source, element, writing),
    );
    const value = orRowError(() => own.read(cell, writing.time));
    if (value instanceof RowError)
      throw misfit(element, 'BAD_VALUE', `has an element that ${value.message}.`);
    return write(value as Present);
  };
}

/** Text that is no JSON array is left to the store. */
function arrayWriter(source: Source, element: TableColumn, plain: CellWriter, writing: Writing): CellWriter {
  const holdsJson = /^jsonb?$/.test(element.baseType);
  const write = elementWriter(source, element, writing);
  const spell = (cell: unknown): string => {
    if (Array.isArray(cell) && !holdsJson) return `{${cell.map(spell).join(',')}}`;
    return quoted(cell === null ? null : write(cell));
  };
  return (value) => {
    const text = valueText(value, source.type);
    const cells = text.trimStart().startsWith('[') ? orRowError(() => parseExactly(text)) : undefined;
    return Array.isArray(cells) ? `{${cells.map(spell).join(',')}}` : plain(value);
  };
}
