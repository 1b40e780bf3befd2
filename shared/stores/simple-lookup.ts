import { ConfigurationError } from '../core/errors.ts';
import type { Column } from '../core/values/types.ts';
import { type CellType, namedType, PLAIN, TYPE_NAMES } from '../formats/cell-types.ts';
import type { LookupKey } from './lookup.ts';
import { readLookupQuery } from './lookup-query.ts';

/**
 * The lookup language of stores that have no SQL:
 * `select tier:string as t, address.city from customers where (region, id) in (${region}, ${uid}) and kind = 'a'`.
 */
export interface SimpleLookup {
  readonly columns: readonly SelectedField[];
  readonly table: string;
  /** Each has the store's field as its `column`. */
  readonly keys: readonly (LookupKey & { readonly column: string })[];
  /** Fields that have to equal a constant. A number is kept as its text. */
  readonly constants: readonly {
    readonly field: string;
    readonly text: string;
    readonly kind: 'string' | 'decimal' | 'boolean';
  }[];
}

export interface SelectedField {
  /** With dots for a nested one. */
  readonly field: string;
  readonly name: string;
  /** Most such stores declare no types, so the query does. A string, if it does not. */
  readonly type: CellType;
  readonly isTyped: boolean;
}

const QUOTING = /'(?:[^']|'')*'|`[^`]*`|"[^"]*"/g;
const NAME = '(?:`[^`]+`|"[^"]+"|[\\p{L}\\p{N}_$@.*-]+)';
const ITEM = new RegExp(`\\s*(${NAME})(?::([\\w()-]+))?(?:\\s+as\\s+(${NAME}))?\\s*(,|$)`, 'iuy');
const QUERY = new RegExp(
  `^\\s*select\\s+((?:${QUOTING.source}|[^'"\`])+?)\\s+from\\s+(${NAME})(?:\\s+where\\b(.*))?\\s*$`,
  'isu',
);
const CONDITION = new RegExp(
  `\\s*(?:\\0|(${NAME})\\s*=\\s*('(?:[^']|'')*'|-?\\d+(?:\\.\\d+)?|true|false))\\s*(and\\b|$)`,
  'iuy',
);
const FORM = "Write it like: select tier:string as t from customers where (id) in (${uid}) and kind = 'a'";

/** @throws ConfigurationError */
export function readSimpleLookup(sql: string): SimpleLookup {
  const { pieces, keys } = readLookupQuery(sql, QUOTING);
  const text = pieces.map((piece) => (typeof piece === 'string' ? piece : '\0')).join('');
  const [, list, table, conditions] = QUERY.exec(text) ?? [];
  const isPlain = keys.every(({ expression }) => new RegExp(`^${NAME}$`, 'u').test(expression ?? ''));
  if (!list || !table || !isPlain) throw new ConfigurationError(`This store has no SQL of its own. ${FORM}`);
  return {
    columns: readSelectList(list),
    table: unquoted(table),
    keys: keys.map(({ field, expression = '' }) => ({ field, column: unquoted(expression) })),
    constants: conditions === undefined ? [] : matchesOf(CONDITION, conditions).flatMap(constantOf),
  };
}

export function readSelectList(list: string): SelectedField[] {
  return matchesOf(ITEM, list).map(([, field = '', typeName, alias]) => {
    const type = typeName ? namedType(typeName) : PLAIN.string;
    if (field === '*') throw new ConfigurationError(`List the fields, in place of "*". ${FORM}`);
    if (!type)
      throw new ConfigurationError(`"${typeName}" is not a type. Use one of: ${TYPE_NAMES.join(', ')}.`);
    return {
      field: unquoted(field),
      name: alias ? unquoted(alias) : (unquoted(field).split('.').at(-1) ?? ''),
      type,
      isTyped: typeName !== undefined,
    };
  });
}

export function selectedColumns(fields: readonly SelectedField[]): Column[] {
  return fields.map(({ name, type }) => ({ name, type: { kind: type.kind } }));
}

/** Each match ends in its separator, which is empty for the last. */
function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    matches.push(match);
    if (match.at(-1) === '') return matches;
  }
  throw new ConfigurationError(`This store's lookups have only fields, keys and constants. ${FORM}`);
}

function constantOf([, field, literal]: RegExpExecArray): SimpleLookup['constants'] {
  if (!field || !literal) return [];
  if (literal.startsWith("'"))
    return [{ field: unquoted(field), text: literal.slice(1, -1).replaceAll("''", "'"), kind: 'string' }];
  return [
    {
      field: unquoted(field),
      text: literal.toLowerCase(),
      kind: /\d$/.test(literal) ? 'decimal' : 'boolean',
    },
  ];
}

function unquoted(name: string): string {
  return /^["`]/.test(name) ? name.slice(1, -1) : name;
}
