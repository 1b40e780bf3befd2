import { type Namespace, parseNamespace } from './namespace.ts';
import { protocolKind } from './protocol.ts';

/** What a message is and which table it belongs to, both in lower case. */
export interface Address {
  readonly protocol: string;
  readonly namespace: Namespace;
}

/**
 * Reads `protocol.namespace`, ignoring whatever follows the seventh part. Any other key, such as a
 * business key, gives undefined, and the message's body then says where it belongs.
 */
export function parseKafkaKey(key: string): Address | undefined {
  const [protocol = '', ...parts] = key.trim().toLowerCase().split('.', 8);
  if (!protocolKind(protocol)) return undefined;
  const namespace = parseNamespace(parts.slice(0, parts.length === 7 ? 7 : 4).join('.'));
  return namespace && { protocol, namespace };
}
