import { ConfigurationError } from '../../core/errors.ts';
import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';

/** The third form is Oracle's q'[...]', which may hold plain quotes. */
const QUOTING =
  /--[^\n]*|\/\*.*?\*\/|\bn?q'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|([^\s[{(<]).*?\1)'|'(?:[^']|'')*'|"[^"]*"/gis;

export function readOracleLookup(sql: string): LookupQuery {
  if (/:[\w"]/.test(sql.replace(QUOTING, '"'))) {
    throw new ConfigurationError('A lookup has no ":" parameters. Write the key as (a, b) in (${x}, ${y}).');
  }
  return readLookupQuery(sql, QUOTING);
}
