import { type Address, parseKafkaKey } from '../../core/address.ts';
import { RowError } from '../../core/errors.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { engineSettings } from '../../spec/source.ts';
import type { Format } from '../format.ts';
import { type Message, orUnreadable } from '../message.ts';
import { decodeCompactUms } from './compact.ts';
import { bodyAddress, decodeUms, isPlainlyAddressed, isUms, protocolOf } from './message.ts';

export const ums: Format = {
  name: 'ums',
  title: 'UMS',
  summary: "Wormhole's own JSON message, which carries its namespace, its schema and its rows.",
  testedAgainst: "Messages written to the original Wormhole's specification.",
  settings: engineSettings.pick({ useDefaultKey: true, renameKeyConfig: true }).shape,
  tableFrom: 'namespace',

  peek(message) {
    const { body } = message.value;
    return bodyAddress(body) ?? { protocol: protocolOf(body) };
  },

  reader:
    ({ time }) =>
    (message) =>
      (!message.isParsed && decodeCompactUms(message.bytes, time)) || decodeUms(message.value, time),
};

/** UMS and its Kafka keys can come on any topic, so these three are asked whatever a source's format is. */

/** The key decides. Without a usable one the body does, unless it only has a field called "namespace". */
export function ownAddress(message: Message): Address | undefined {
  const { key } = message.record;
  const address = key ? keyAddress(key.toString()) : undefined;
  if (address || message.isTombstone) return address;
  const inBody = orUnreadable(() => {
    const { body } = message.value;
    return isPlainlyAddressed(body) ? bodyAddress(body) : undefined;
  });
  return inBody instanceof RowError ? undefined : inBody;
}

export function carriesUms(message: Message): boolean {
  return orUnreadable(() => isUms(message.value.body)) === true;
}

/** The event time that a heartbeat or a termination reports, if it has one. */
export function signalledTime(message: Message, timeZone: TimeZone): string | null {
  const time = { timeZone, subMicroseconds: 'truncate' } as const;
  const decoded = orUnreadable(() => decodeUms(message.value, time));
  return decoded instanceof RowError ? null : (decoded.timeOf(decoded.rows.length - 1) ?? null);
}

/** Records mostly come in runs with one key. */
let lastKey: { readonly text: string; readonly address: Address | undefined } | undefined;

function keyAddress(text: string): Address | undefined {
  if (lastKey?.text !== text) lastKey = { text, address: parseKafkaKey(text) };
  return lastKey.address;
}
