import { parseKafkaKey } from '../../core/address.ts';
import { RowError } from '../../core/errors.ts';
import { formatNamespace } from '../../core/namespace.ts';
import { type KafkaRecord, sizeOf } from '../../core/record.ts';
import type { DecodedMessage } from '../../formats/decoded.ts';
import type { Format, RowEdit } from '../../formats/format.ts';
import type { Message } from '../../formats/message.ts';
import { encodeUms } from '../../formats/ums/encode.ts';
import type { Delivery } from '../flow-batch.ts';
import type { Found } from './find-rows.ts';
import { withEditedValue } from './rewrite.ts';

/** The record without the rows that were found. The others keep their places, and so their ids. */
export function censored(
  message: Message,
  format: Format | undefined,
  content: Delivery['content'],
  found: Found,
): KafkaRecord {
  const { record } = message;
  if (found.isWhole || !format) return emptied(record);
  const blanked = new Set(found.rows);
  const rows = [...new Set([...(record.erased?.rows ?? []), ...found.rows])].sort(
    (left, right) => left - right,
  );
  const erased = { rows, bytes: sizeOf(record) };
  // Its Kafka key may be that of any of its rows.
  const key = addressIn(record);
  if (format.tableFrom === 'topic' && typeof content === 'object' && !(content instanceof RowError))
    return restated({ ...record, key, headers: [] }, content, blanked);
  const row: RowEdit['row'] = (cells, position, isEarlier) =>
    blanked.has(position) || (isEarlier && found.earlier.includes(position)) ? {} : cells;
  const edited = withEditedValue(message, format, { row, fateOf: () => undefined });
  return { ...edited, key: blanked.size > 0 ? key : record.key, erased };
}

/** All that is left is its place in Kafka. */
export function emptied(record: KafkaRecord): KafkaRecord {
  const { cluster, topic, partition, offset, timestamp } = record;
  const place = { cluster, topic, partition, offset, timestamp };
  return { ...place, key: addressIn(record), value: null, headers: [], erased: { bytes: sizeOf(record) } };
}

function addressIn({ key }: KafkaRecord): Buffer | null {
  const address = key && parseKafkaKey(key.toString());
  // Whatever follows a namespace in a key is the producer's own.
  return address ? Buffer.from(`${address.protocol}.${formatNamespace(address.namespace)}`) : null;
}

/** The rows that are made of one nested object share its fields, so the others are written out as UMS. */
function restated(
  record: KafkaRecord,
  { columns, rows }: DecodedMessage,
  blanked: ReadonlySet<number>,
): KafkaRecord {
  const kept = rows.map((row, position) =>
    row instanceof RowError || blanked.has(position) ? undefined : row,
  );
  const message = encodeUms(
    '',
    columns,
    kept.map((row) => row ?? columns.map(() => null)),
  );
  const erased = { rows: kept.flatMap((row, position) => (row ? [] : position)), bytes: sizeOf(record) };
  return { ...record, value: Buffer.from(JSON.stringify(message)), wasRegistered: undefined, erased };
}
