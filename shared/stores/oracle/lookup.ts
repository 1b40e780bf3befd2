import oracledb from 'oracledb';
import { at } from '../../core/collections.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isFloating, isNumeric, isTemporal, type Value } from '../../core/values/types.ts';
import type { Lookup, LookupRequest, LookupTarget } from '../lookup.ts';
import { bindKeys } from '../lookup-query.ts';
import type { Pool } from '../sql/pool.ts';
import { rowsByKey } from '../sql/union-lookup.ts';
import { selection } from './binds.ts';
import { type Binds, type BindValue, type Client, sizeOf } from './client.ts';
import { quoteName, unfoldName } from './names.ts';
import { type FoundColumn, foundColumn, readCell } from './read-values.ts';
import { readOracleLookup } from './settings.ts';
import { MAX_TEXT_BYTES } from './types.ts';

const MAX_CHAR_BYTES = 2000;

/** The query is repeated for each key in one `union all`, so that Oracle says which key a row matches. */
export function oracleLookup({ sql, timeoutMs, time }: LookupTarget, pool: Pool<Client>): Lookup {
  const query = readOracleLookup(sql);

  /** Adds the key's parameters to `binds`. */
  function bound(
    keyTypes: readonly DataType[],
    key: readonly Value[],
    ordinal: number,
    binds: Binds,
  ): string {
    return bindKeys(query, (part, expression) => {
      const [name, type] = [`k${ordinal}_${part}`, at(keyTypes, part)];
      binds[name] = bindOf(key[part] ?? null, type);
      if (isTemporal(type)) return `${expression ? `${expression} = ` : ''}cast(:${name} as timestamp(6))`;
      // A number goes as text, so that Oracle converts the key and never every row of a text column.
      return expression ? `${expression} = :${name}` : bareValue(name, type);
    });
  }

  async function describe(client: Client, { keyTypes }: LookupRequest): Promise<FoundColumn[]> {
    const binds: Binds = {};
    const statement = `select * from (${bound(keyTypes, [], 0, binds)}) f where 1 = 0`;
    const { metaData = [] } = await client.run(statement, binds, timeoutMs);
    return metaData.map(foundColumn);
  }

  async function ask(
    client: Client,
    { keyTypes, keys, maxRows }: LookupRequest,
    columns: readonly FoundColumn[],
  ): Promise<BindValue[][]> {
    const binds: Binds = {};
    const selected = columns.map(
      ({ name, baseType }, index) => `${selection(baseType, `f.${quoteName(name)}`)} as c${index}`,
    );
    const branches = keys.map(
      (key, ordinal) =>
        `select ${ordinal} as ordinal, ${selected} from (${bound(keyTypes, key, ordinal, binds)}) f`,
    );
    // As a parameter, the limit does not make each query a new one to parse.
    binds.room = { type: oracledb.DB_TYPE_NUMBER, val: maxRows };
    const statement = `select * from (${branches.join(' union all ')}) u where rownum <= :room`;
    return (await client.run(statement, binds, timeoutMs)).rows ?? [];
  }

  return {
    fetch: (request) =>
      pool.transaction('read', async (client) => {
        const found = await describe(client, request);
        const matches = await rowsByKey(
          request,
          (part) => ask(client, part, found),
          (cells) => found.map((column, index) => readCell(cells[index] ?? null, column, time)),
        );
        const columns = found.map(({ name, kind }) => ({ name: unfoldName(name), type: { kind } }));
        return { columns, matches };
      }),
  };
}

/** As a `char`, a key matches a padded `char` column too, and a `varchar2` still only exactly. */
function bindOf(value: Value, type: DataType): Binds[string] {
  const val = parameterOf(value, type);
  const size = sizeOf(val);
  const textType = size > MAX_CHAR_BYTES ? oracledb.DB_TYPE_VARCHAR : oracledb.DB_TYPE_CHAR;
  return {
    type: type.kind === 'binary' ? oracledb.DB_TYPE_RAW : textType,
    val: size > MAX_TEXT_BYTES ? null : val,
  };
}

function parameterOf(value: Value, type: DataType): BindValue {
  if (value === null || Buffer.isBuffer(value)) return value;
  if (isFloating(type) && !Number.isFinite(value)) return null;
  if (type.kind === 'date') return `${value} 00:00:00.000000`;
  return typeof value === 'boolean' ? String(Number(value)) : valueText(value, type);
}

function bareValue(name: string, type: DataType): string {
  return isNumeric(type) || type.kind === 'boolean' ? `cast(:${name} as number)` : `:${name}`;
}
