import { type Address, parseKafkaKey } from '../../core/address.ts';
import { lastResult } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { engineSettings } from '../../spec/source.ts';
import type { Format } from '../format.ts';
import { OPEN_BRACE } from '../json-parser.ts';
import { type Message, orUnreadable } from '../message.ts';
import { decodeCompactUms } from './compact.ts';
import { editUms } from './edit.ts';
import { bodyAddress, decodeUms, isPlainlyAddressed, isUms, protocolOf } from './message.ts';

export const ums: Format = {
  name: 'ums',
  title: 'UMS',
  summary: "Wormhole's own JSON message, which carries its namespace, its schema and its rows.",
  testedAgainst: "Messages written to the original Wormhole's specification.",
  settings: engineSettings.pick({ useDefaultKey: true, renameKeyConfig: true }).shape,
  tableFrom: 'namespace',

  peek: ({ head }) =>
    head instanceof RowError ? head : (bodyAddress(head.body) ?? { protocol: protocolOf(head.body) }),

  reader:
    ({ time }) =>
    (message) =>
      decodeCompactUms(message.bytes, message.head, time) ?? decodeUms(message.value, time),

  edit: editUms,
};

/** UMS and its Kafka keys can come on any topic, so these three are asked whatever a source's format is. */

/** The key decides. Without a usable one the body does, unless it only has a field called "namespace". */
export function ownAddress(message: Message): Address | undefined {
  const { key } = message.record;
  const address = key && mayNameProtocol(key) ? keyAddress(key.toString()) : undefined;
  if (address || message.isTombstone) return address;
  const { head } = message;
  if (head instanceof RowError || !isPlainlyAddressed(head.body)) return undefined;
  const inBody = orUnreadable(() => bodyAddress(head.body));
  return inBody instanceof RowError ? undefined : inBody;
}

export function carriesUms({ head }: Message): boolean {
  return !(head instanceof RowError) && isUms(head.body);
}

/** The event time that a heartbeat or a termination reports, if it has one. */
export function signalledTime(message: Message, timeZone: TimeZone): string | null {
  const time = { timeZone, subMicroseconds: 'truncate' } as const;
  const decoded = orUnreadable(() => decodeUms(message.value, time));
  return decoded instanceof RowError ? null : (decoded.timeOf(decoded.rows.length - 1) ?? null);
}

const keyAddress = lastResult(parseKafkaKey);

/** Most keys are JSON or have a registry's prefix, and this spares them being read as text. */
function mayNameProtocol(key: Buffer): boolean {
  return key[0] !== OPEN_BRACE && key[0] !== 0;
}
