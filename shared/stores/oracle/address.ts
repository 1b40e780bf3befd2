import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { readSqlAddress } from '../sql/address.ts';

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
