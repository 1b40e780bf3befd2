import type { KafkaRecord } from '../../shared/core/record.ts';
import { capturedRecords } from './captured-records.ts';
import { InputFile } from './input-file.ts';

const NOWHERE = { cluster: '', topic: '', partition: 0, offset: 0, timestamp: 0 };

/** A file's records, for a command that only looks at them. Unlike `fileRecords`, it claims no offsets. */
export async function* peekRecords(name: string): AsyncIterable<{ record: KafkaRecord; line: number }> {
  const file = await InputFile.open(name);
  try {
    for await (const pieces of file.pieces())
      for (const { bytes, line } of pieces) {
        const records = capturedRecords(bytes) ?? [{ ...NOWHERE, key: null, value: bytes, headers: [] }];
        for (const record of records) yield { record, line };
      }
  } finally {
    await file.close();
  }
}
