import { Truncation } from '../../core/changes/truncation.ts';
import { RowError } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { Format } from '../../formats/format.ts';
import type { Message } from '../../formats/message.ts';
import type { Delivery } from '../flow-batch.ts';
import { censored } from '../privacy/censor.ts';
import type { ErasedKeys } from '../privacy/erased-keys.ts';
import { type Found, findRows, joined } from '../privacy/find-rows.ts';
import { withheld } from '../privacy/mask.ts';
import type { Reader } from './reader.ts';

export type Reading = Pick<Delivery, 'content' | 'schemas'>;
export type Screened = Reading & { readonly record: KafkaRecord };

/** How one Flow takes one record. */
export interface Taking {
  open(record: KafkaRecord): Message;
  /** The message through the registry that has its schemas. */
  view(message: Message): Message;
  read(message: Message): Reading;
  /** Its rows, if `read` does not give them. */
  rowsIn(message: Message): Delivery['content'] | undefined;
}

/**
 * The record that a Flow is given in place of the one that came: without its masked columns and its erased rows.
 * The Flow's rows are read from that record, so that a replay gives the same ones.
 */
export function screened(
  given: Message,
  { masks, format }: Reader,
  erasures: readonly ErasedKeys[],
  taking: Taking,
): Screened {
  let message = given;
  for (const mask of masks) {
    const masked = mask.apply(taking.view(message), format);
    if (masked === 'unreadable') {
      const fault = taking.rowsIn(message) ?? taking.read(message).content;
      // What the Flow can read is of another source on the topic.
      if (fault instanceof RowError && !(fault instanceof Truncation)) return withheld(message, fault);
    } else if (masked instanceof RowError) return withheld(message, masked);
    else if (masked !== message.record) message = taking.open(masked);
  }
  let reading = taking.read(message);
  for (const erased of erasures) {
    const { watch, keys, onFound } = erased;
    const view = taking.view(message);
    const sighted = watch.sight(view, format);
    if (!sighted) continue;
    const content = taking.rowsIn(message) ?? reading.content;
    const isHidden = message !== given && masks.some((mask) => mask.changesAny(sighted.table, keys.columns));
    const found = joined(
      findRows(view, sighted.format, content, keys),
      isHidden ? foundUnmasked(given, format, erased, taking) : undefined,
    );
    if (!found) continue;
    onFound?.(given.record, found);
    message = taking.open(censored(view, sighted.format, content, found));
    reading = taking.read(message);
    if (message.isTombstone) break;
  }
  const { content } = reading;
  if (masks.length === 0 || content === 'tombstone' || content instanceof RowError)
    return { ...reading, record: message.record };
  const cautions = masks.flatMap((mask) => mask.cautionsOn(taking.view(given), format, content));
  const cautioned =
    cautions.length > 0 ? { ...content, cautions: [...(content.cautions ?? []), ...cautions] } : content;
  return { ...reading, content: cautioned, record: message.record };
}

/** The mask may have changed since the erasure, and then only the record as it came shows the key. */
function foundUnmasked(
  given: Message,
  readAs: Format,
  { watch, keys }: ErasedKeys,
  taking: Taking,
): Found | undefined {
  const view = taking.view(given);
  const content = taking.rowsIn(given) ?? taking.read(given).content;
  return findRows(view, watch.sight(view, readAs)?.format, content, keys);
}
