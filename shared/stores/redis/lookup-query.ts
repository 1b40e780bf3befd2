import { ConfigurationError } from '../../core/errors.ts';
import type { LookupKey } from '../lookup.ts';
import { readSelectList, readSimpleLookup, type SelectedField, type SimpleLookup } from '../simple-lookup.ts';

/** The original's form, which spells out the whole name of a key. */
export interface JoinBy {
  readonly kind: 'simple' | 'json' | 'hash';
  readonly columns: readonly SelectedField[];
  readonly keys: readonly LookupKey[];
  /** Constant text, or a position in `keys`. */
  readonly pieces: readonly (string | number)[];
}

export type RedisQuery = JoinBy | (SimpleLookup & { readonly kind: 'table' });

const JOIN_BY = /^\s*select\s+(.+?)\s+from\s+[\w-]+\s*\(\s*(\w+)\s*\)\s*joinby\b\s*(.*?)[\s;]*$/is;
const PIECE = /'((?:[^']|'')*)'|([\p{L}\p{N}_]+)/gu;
const PIECES = new RegExp(`^\\s*(?:${PIECE.source})(?:\\s*\\+\\s*(?:${PIECE.source}))*\\s*$`, 'u');
const FORM = "Write it like: select tier:string as t from default(simple) joinby (region+'_'+uid)";

/** @throws ConfigurationError */
export function readRedisLookup(sql: string): RedisQuery {
  const [, list, kind = '', expression = ''] = JOIN_BY.exec(sql) ?? [];
  if (list) return readJoinBy(list, kind.toLowerCase(), expression.replace(/^\((.*)\)$/s, '$1'));
  const query = readSimpleLookup(sql);
  if (query.keys.length > 0) return { ...query, kind: 'table' };
  throw new ConfigurationError('A Redis lookup needs the whole key, as in: where (id) in (${uid})');
}

function readJoinBy(list: string, kind: string, expression: string): JoinBy {
  if (kind !== 'simple' && kind !== 'json' && kind !== 'hash')
    throw new ConfigurationError(`A Redis value is simple, json or hash. ${FORM}`);
  if (!PIECES.test(expression))
    throw new ConfigurationError(`"joinby" takes columns and quoted text, joined by "+". ${FORM}`);
  const columns = readSelectList(list);
  if (kind === 'simple' && columns.length > 1)
    throw new ConfigurationError('A simple value is one field. Select one, or use default(json).');
  const keys: LookupKey[] = [];
  const pieces = [...expression.matchAll(PIECE)].map(([, text = '', field]) =>
    field ? keys.push({ field, column: undefined }) - 1 : text.replaceAll("''", "'"),
  );
  return { kind, columns, keys, pieces };
}
