import { ConfigurationError } from '../../core/errors.ts';
import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';

const QUOTING = /(?:--|\/\/)[^\n]*|\/\*.*?\*\/|'(?:[^'\\]|\\.|'')*'|"[^"]*"/gs;

export function readPhoenixLookup(sql: string): LookupQuery {
  const bare = sql.replace(QUOTING, ' ');
  if (/\?|:\d/.test(bare))
    throw new ConfigurationError(
      'A lookup has no "?" or ":1" parameters. Write the key as (a, b) in (${x}, ${y}).',
    );
  if (/\bnext\s+(value|\S+\s+values)\s+for\b/i.test(bare))
    throw new ConfigurationError('A lookup only reads, so it cannot advance a sequence.');
  return readLookupQuery(sql, QUOTING);
}
