import { at } from '../../core/collections.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isFloating, isInteger, type Value } from '../../core/values/types.ts';
import type { Lookup, LookupRequest, LookupTarget } from '../lookup.ts';
import { bindKeys } from '../lookup-query.ts';
import type { Pool } from '../sql/pool.ts';
import { rowsByKey } from '../sql/union-lookup.ts';
import type { Client } from './client.ts';
import { columnOf, readCell } from './read-values.ts';
import { readMysqlLookup } from './settings.ts';

type Parameter = string | Buffer | null;
type Condition = [sql: string, ...values: Parameter[]];

const PLAIN_NUMBER = /^-?\d{1,35}(\.\d{1,30})?$/;
const DATE = /^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?$/;

/** MariaDB has no lateral join, so the query is repeated for each key, in one `union all`. */
export function mysqlLookup(target: LookupTarget, pool: Pool<Client>): Lookup {
  const query = readMysqlLookup(target.sql);
  const timeoutMs = Math.ceil(target.timeoutMs);

  function ask(client: Client, { keyTypes, keys, maxRows }: LookupRequest): ReturnType<Client['prepared']> {
    const parameters: Parameter[] = [];
    const branches = keys.map((key, ordinal) => {
      const bound = bindKeys(query, (part, expression) => {
        const type = at(keyTypes, part);
        const value = parameterOf(key[part] ?? null, type);
        const [sql, ...values] = expression ? equality(expression, value, type) : [bareValue(type), value];
        parameters.push(...values);
        return sql;
      });
      const hint = ordinal === 0 && !client.isMariadb ? `/*+ max_execution_time(${timeoutMs}) */` : '';
      return `select ${hint} ${ordinal} as wormhole_ordinal, found.* from (${bound}) as found`;
    });
    const prefix = client.isMariadb ? `set statement max_statement_time = ${timeoutMs / 1000} for ` : '';
    const statement = `${prefix}${branches.join(' union all ')} limit ${maxRows}`;
    return client.prepared(statement, parameters, timeoutMs);
  }

  return {
    fetch: (request) =>
      pool.transaction('read', async (client) => {
        // A union changes some types, so the columns are those of the query alone.
        const nullKey = request.keyTypes.map(() => null);
        const [, fields] = await ask(client, { ...request, keys: [nullKey], maxRows: 0 });
        const own = fields.slice(1);
        const matches = await rowsByKey(
          request,
          async (part) => (await ask(client, part))[0],
          (cells) => own.map((field, index) => readCell(cells[index], field, target.time)),
        );
        return { columns: own.map(columnOf), matches };
      }),
  };
}

function parameterOf(value: Value, type: DataType): Parameter {
  if (value === null || Buffer.isBuffer(value)) return value;
  return typeof value === 'boolean' ? String(Number(value)) : valueText(value, type);
}

/**
 * Keys are sent as text, so that a text column is never compared as a double. A column that is not text has the
 * character set "binary", and gets a second test, because MySQL takes "abc" for 0 and "7up" for 7.
 */
function equality(expression: string, value: Parameter, keyType: DataType): Condition {
  if (typeof value !== 'string') return [`${expression} = ?`, value];
  if (isFloating(keyType)) return floatingEquality(expression, value, keyType);
  const type = PLAIN_NUMBER.test(value) ? 'decimal(65,30)' : DATE.test(value) ? 'datetime(6)' : 'binary';
  return [
    `${expression} = ? and (charset(${expression}) <> 'binary' or cast(${expression} as ${type}) = cast(? as ${type}))`,
    value,
    value,
  ];
}

/** A float column is compared as a double, and the double 0.1 is not the float 0.1. */
function floatingEquality(expression: string, value: string, { kind }: DataType): Condition {
  // No number column holds NaN or infinity, and the server would read either as 0.
  if (!Number.isFinite(Number(value)))
    return [`${expression} = ? and charset(${expression}) <> 'binary'`, value];
  if (kind === 'double') return [`${expression} = ?`, value];
  const widened = String(Math.fround(Number(value)));
  return [`(${expression} = ? or (${expression} = ? and charset(${expression}) = 'binary'))`, value, widened];
}

function bareValue(type: DataType): string {
  if (isInteger(type) || type.kind === 'boolean') return 'cast(? as signed)';
  const types: Partial<Record<DataType['kind'], string>> = {
    decimal: 'decimal(65,30)',
    float: 'double',
    double: 'double',
    date: 'date',
    datetime: 'datetime(6)',
  };
  return types[type.kind] ? `cast(? as ${types[type.kind]})` : '?';
}
