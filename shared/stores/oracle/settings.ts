import type * as z from 'zod';
import { ConfigurationError } from '../../core/errors.ts';
import { choice } from '../../spec/fields.ts';
import type { Instance } from '../../spec/instance.ts';
import { type LookupQuery, readLookupQuery } from '../lookup-query.ts';
import { readSqlAddress } from '../sql/address.ts';
import { sqlSinkSettings } from '../sql/settings.ts';

export interface OracleAddress {
  readonly user: string;
  readonly connectString: string;
  readonly certificateAuthority: string | undefined;
}

export function readAddress(instance: Instance): OracleAddress {
  const form = { title: 'Oracle', schemes: ['oracle'], port: 1521, path: '/service' };
  const { host, port, user, ssl } = readSqlAddress(instance, form);
  const service = new URL(instance.url).pathname.slice(1);
  // Brackets or "=" in a name would become settings of the connect string.
  if (!user || !/^[\w.$-]+$/.test(service) || !/^[\w.:-]+$/.test(host))
    throw new ConfigurationError('Write an Oracle URL like oracle://user@host:1521/service.');
  if (ssl && ssl.rejectUnauthorized === false) {
    throw new ConfigurationError(
      "Oracle's driver always verifies a certificate. Set sslmode to verify-full or disable.",
    );
  }
  const listener = `(PROTOCOL=${ssl ? 'tcps' : 'tcp'})(HOST=${host})(PORT=${port})`;
  return {
    user,
    connectString: `(DESCRIPTION=(ADDRESS=${listener})(CONNECT_DATA=(SERVICE_NAME=${service})))`,
    certificateAuthority: ssl ? instance.certificateAuthority : undefined,
  };
}

/** The third form is Oracle's q'[...]', which may hold plain quotes. */
const QUOTING =
  /--[^\n]*|\/\*.*?\*\/|\bn?q'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|([^\s[{(<]).*?\1)'|'(?:[^']|'')*'|"[^"]*"/gis;

export function readOracleLookup(sql: string): LookupQuery {
  if (/:[\w"]/.test(sql.replace(QUOTING, '"'))) {
    throw new ConfigurationError('A lookup has no ":" parameters. Write the key as (a, b) in (${x}, ${y}).');
  }
  return readLookupQuery(sql, QUOTING);
}

export const oracleSinkSettings = sqlSinkSettings.omit({ nativeTypes: true }).extend({
  onEmpty: choice(['reject', 'setNull'])
    .default('reject')
    .describe('What to do with empty text or bytes, which Oracle can only store as null.'),
});

export type OracleSinkSettings = z.output<typeof oracleSinkSettings>;
