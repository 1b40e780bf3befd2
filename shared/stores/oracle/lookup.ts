import oracledb from 'oracledb';
import { at } from '../../core/collections.ts';
import { orRowError } from '../../core/errors.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isFloating, isNumeric, isTemporal, type Value } from '../../core/values/types.ts';
import type { Lookup, LookupRequest, LookupResult, LookupTarget, Matches } from '../lookup.ts';
import { bindKeys, type LookupQuery } from '../lookup-query.ts';
import { rowsByKey } from '../sql/union-lookup.ts';
import { selection } from './binds.ts';
import { type Binds, type BindValue, type Client, sizeOf } from './client.ts';
import { quoteName, unfoldName } from './names.ts';
import { type FoundColumn, foundColumn, readCell } from './read-values.ts';
import { readOracleLookup } from './settings.ts';
import { MAX_TEXT_BYTES } from './types.ts';

type Reading = <Result>(work: (client: Client) => Promise<Result>) => Promise<Result>;

const MAX_CHAR_BYTES = 2000;

/** The query is repeated for each key in one `union all`, so that Oracle says which key a row matches. */
export class OracleLookup implements Lookup {
  readonly #target: LookupTarget;
  readonly #query: LookupQuery;
  readonly #reading: Reading;

  constructor(target: LookupTarget, reading: Reading) {
    this.#target = target;
    this.#query = readOracleLookup(target.sql);
    this.#reading = reading;
  }

  fetch(request: LookupRequest): Promise<LookupResult> {
    return this.#reading(async (client) => {
      const columns = await this.#describe(client, request);
      const found = await rowsByKey(request, (part) => this.#ask(client, part, columns));
      return {
        columns: columns.map(({ name, kind }) => ({ name: unfoldName(name), type: { kind } })),
        matches: found.map((rows) => this.#read(rows, columns)),
      };
    });
  }

  async #describe(client: Client, { keyTypes }: LookupRequest): Promise<FoundColumn[]> {
    const binds: Binds = {};
    const statement = `select * from (${this.#bound(keyTypes, [], 0, binds)}) f where 1 = 0`;
    const { metaData = [] } = await client.run(statement, binds, this.#target.timeoutMs);
    return metaData.map(foundColumn);
  }

  async #ask(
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
        `select ${ordinal} as ordinal, ${selected} from (${this.#bound(keyTypes, key, ordinal, binds)}) f`,
    );
    // As a parameter, the limit does not make each query a new one to parse.
    binds.room = { type: oracledb.DB_TYPE_NUMBER, val: maxRows };
    const statement = `select * from (${branches.join(' union all ')}) u where rownum <= :room`;
    return (await client.run(statement, binds, this.#target.timeoutMs)).rows ?? [];
  }

  /** Adds the key's parameters to `binds`. */
  #bound(keyTypes: readonly DataType[], key: readonly Value[], ordinal: number, binds: Binds): string {
    return bindKeys(this.#query, (part, expression) => {
      const [name, type] = [`k${ordinal}_${part}`, at(keyTypes, part)];
      binds[name] = bindOf(key[part] ?? null, type);
      if (isTemporal(type)) return `${expression ? `${expression} = ` : ''}cast(:${name} as timestamp(6))`;
      // A number goes as text, so that Oracle converts the key and never every row of a text column.
      return expression ? `${expression} = :${name}` : bareValue(name, type);
    });
  }

  #read(rows: readonly BindValue[][], columns: readonly FoundColumn[]): Matches {
    return orRowError(() =>
      rows.map((cells) =>
        columns.map((column, index) => readCell(cells[index] ?? null, column, this.#target.time)),
      ),
    );
  }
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
