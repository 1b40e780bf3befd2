import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import type { Instance } from '../../spec/instance.ts';

/**
 * A cluster names its nodes by their addresses, which a certificate seldom has. So a node may also show the
 * certificate of one of the URL's hosts.
 */
export function clusterTls({ certificateAuthority }: Instance, hosts: readonly string[]): ConnectionOptions {
  return {
    ca: certificateAuthority,
    rejectUnauthorized: true,
    servername: hosts.find((host) => !isIP(host)),
    checkServerIdentity(node, certificate) {
      const faults = [node, ...hosts].map((name) => checkServerIdentity(name, certificate));
      return faults.includes(undefined) ? undefined : faults[0];
    },
  };
}

/** What to change, by the code of a socket's error. */
export function socketAdvice(code: string | undefined): string {
  if (/CERT|SIGNATURE/.test(code ?? ''))
    return " Check the instance's certificateAuthority, and that the certificate is for the URL's host.";
  return code === 'ECONNRESET' || code?.includes('SSL')
    ? " Check that the URL's scheme has TLS if the server does, and only then."
    : '';
}
