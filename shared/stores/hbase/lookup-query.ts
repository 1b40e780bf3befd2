import { ConfigurationError } from '../../core/errors.ts';
import { namedType } from '../../formats/cell-types.ts';
import { joinedKey } from '../documents/keys.ts';
import type { LookupKey } from '../lookup.ts';
import { readSelectList, readSimpleLookup, type SimpleLookup } from '../simple-lookup.ts';
import type { Encoding } from './cells.ts';
import { readRowKey } from './row-key.ts';
import { FAMILY_NAME } from './settings.ts';

interface Selection extends Pick<SimpleLookup, 'columns' | 'constants'> {
  readonly keys: readonly LookupKey[];
  /** The row keys under which a row with these values may lie. @throws RowError */
  spellings(texts: readonly string[]): string[];
}

export interface HBaseQuery extends Selection {
  readonly table: string;
  readonly family: string;
  readonly encoding: Encoding;
}

const QUERY =
  /^\s*select\s+(.+?)\s+from\s+([\p{L}\p{N}_][\p{L}\p{N}_-]*)\s*\(\s*([^\s,()]+)\s*(?:,\s*(text|binary)\s*)?\)\s*(joinby|where)\b(.*)$/isu;
const FORM = 'Write it like: select tier:string as t from customers(cf) joinby md5(uid)';

/** @throws ConfigurationError */
export function readHBaseLookup(sql: string): HBaseQuery {
  const [, list, table = '', family = '', written, form = '', rest = ''] = QUERY.exec(sql) ?? [];
  if (!list || !FAMILY_NAME.test(family))
    throw new ConfigurationError(`An HBase lookup names a table, its family and a row key. ${FORM}`);
  const selection = form.toLowerCase() === 'joinby' ? byExpression(list, rest) : byKeys(list, rest);
  const encoding = written?.toLowerCase() === 'binary' ? 'binary' : 'text';
  if (encoding === 'binary') checkBinary(list, selection);
  return { ...selection, table, family, encoding };
}

function byExpression(list: string, text: string): Selection {
  const expression = text
    .trim()
    .replace(/\s*;$/, '')
    .replace(/^\((.*)\)$/s, '$1');
  const { columns, spell } = readRowKey(expression);
  const keys = columns.map((field) => ({ field, column: undefined }));
  return { columns: readSelectList(list), constants: [], keys, spellings: (texts) => [spell(texts)] };
}

function byKeys(list: string, conditions: string): Selection {
  const query = readSimpleLookup(`select ${list} from cells where ${conditions}`);
  if (query.keys.length > 0) return { ...query, spellings: joinedKeys };
  throw new ConfigurationError('An HBase lookup needs the whole key, as in: where (id) in (${uid})');
}

/** A rowKey like `value(a)+'_'+value(b)` differs from the default only for a value with "_" or "\". */
function joinedKeys(texts: readonly string[]): string[] {
  return [...new Set([joinedKey(texts, 'escaped'), joinedKey(texts, 'original')])];
}

/** Bytes mean nothing without their exact type. */
function checkBinary(list: string, { columns, constants }: Selection): void {
  const untyped = list.split(',').find((field) => !field.includes(':'));
  if (untyped)
    throw new ConfigurationError(
      `Give the binary cell "${untyped.trim()}" its type, as in name:string or n:long.`,
    );
  if (constants.some(({ field, kind }) => kind !== 'string' && field !== 'ums_active_'))
    throw new ConfigurationError(
      'Among binary cells, only text and ums_active_ can equal a constant. Select the field, and filter in a SQL step.',
    );
  const converted = columns.find(({ type }) => type !== namedType(type.kind));
  if (converted)
    throw new ConfigurationError(
      `Give the binary cell "${converted.field}" a UMS type, such as long or datetime.`,
    );
}
