import { isUtf8 } from 'node:buffer';
import { chunks } from '../../shared/core/collections.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { isObject, jsonTextOf } from '../../shared/core/values/json.ts';
import { parseExactly } from '../../shared/formats/json-text.ts';
import { isKafkaEvent, recordsOf } from '../../shared/runners/stream/kafka-event.ts';

/** Without their opening quotes, since a search stops at each byte that equals its first. */
const [PARTITION, RECORDS] = [Buffer.from('partition"'), Buffer.from('records"')];

/** The records in a Lambda event or a line of `kcat -J`, at their own positions. Undefined for a bare message. */
export function capturedRecords(bytes: Buffer): KafkaRecord[] | undefined {
  // Most pieces are bare messages, and this spares them a parse.
  const mayBeCaptured = bytes.includes(PARTITION) || bytes.includes(RECORDS);
  if (!mayBeCaptured) return undefined;
  // kcat writes a binary message's bytes as they are, and Latin-1 has one character for each.
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (isKafkaEvent(value) && !Array.isArray(value.records)) return recordsOf(value);
  return isKcatLine(value) ? [kcatRecord(value, text, encoding)] : undefined;
}

interface KcatLine {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly ts?: unknown;
  readonly key?: unknown;
  readonly payload?: unknown;
  /** Names and values in turn; older versions write an object. */
  readonly headers?: unknown;
}

function isKcatLine(value: unknown): value is KcatLine {
  if (!isObject(value) || !('payload' in value)) return false;
  return (
    typeof value.topic === 'string' && Number.isInteger(value.partition) && Number.isInteger(value.offset)
  );
}

function kcatRecord(line: KcatLine, text: string, encoding: BufferEncoding): KafkaRecord {
  const bytesOf = (field: 'key' | 'payload'): Buffer | null => {
    const value = line[field] ?? null;
    if (value === null || typeof value === 'string')
      return value === null ? null : Buffer.from(value, encoding);
    // kcat embeds JSON when it has decoded Avro, and its numbers must keep their digits.
    return Buffer.from(jsonTextOf((parseExactly(text) as KcatLine)[field]), encoding);
  };
  const pairs = Array.isArray(line.headers) ? chunks(line.headers, 2) : Object.entries(line.headers ?? {});
  return {
    cluster: '',
    topic: line.topic,
    partition: line.partition,
    offset: line.offset,
    timestamp: typeof line.ts === 'number' ? line.ts : 0,
    key: bytesOf('key'),
    value: bytesOf('payload'),
    headers: pairs.map(([name, value]) => ({
      name: String(name),
      value: Buffer.from(String(value ?? ''), encoding),
    })),
  };
}
