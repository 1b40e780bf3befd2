import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';
import { readSqlAddress, type SqlAddress } from '../sql/address.ts';

const QUOTING = /(?:--(?=\s)|#)[^\n]*|\/\*.*?\*\/|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|`(?:[^`]|``)*`/gs;

export function readMysqlLookup(sql: string): LookupQuery {
  if (sql.match(QUOTING)?.some((quoted) => /^\/\*M?!/.test(quoted))) {
    throw new ConfigurationError('A lookup cannot have a /*! comment, because the server would run it.');
  }
  if (sql.replace(QUOTING, '').includes('?')) {
    throw new ConfigurationError('A lookup has no "?" parameters. Write the key as (a, b) in (${x}, ${y}).');
  }
  return readLookupQuery(sql, QUOTING);
}

export function readAddress(instance: Instance): SqlAddress {
  return readSqlAddress(instance, { title: 'MySQL', schemes: ['mysql', 'mariadb'], port: 3306 });
}
