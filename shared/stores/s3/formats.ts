import { gzipSync } from 'node:zlib';
import type { Column, Value } from '../../core/values/types.ts';
import { cellJson } from '../documents/json.ts';
import { wellFormed } from '../row-errors.ts';
import type { S3SinkSettings } from './settings.ts';

/** Rows are encoded one by one, so that a bad one fails alone, and then joined into a file. */
export interface FileFormat {
  readonly extension: string;
  readonly contentType: string;
  /** @throws RowError if the format cannot hold a value exactly. */
  encode(values: readonly Value[]): unknown[];
  file(rows: readonly unknown[][]): Uint8Array;
}

export function jsonLines(columns: readonly Column[], { compress }: S3SinkSettings): FileFormat {
  const labels = columns.map(({ name }) => `${JSON.stringify(name)}:`);
  return {
    extension: compress ? 'jsonl.gz' : 'jsonl',
    contentType: compress ? 'application/gzip' : 'application/x-ndjson',
    encode: (values) =>
      columns.map(({ name, type }, index) => {
        const value = values[index] ?? null;
        if (typeof value === 'string') wellFormed(value, name);
        return labels[index] + cellJson({ name, type, value });
      }),
    file(rows) {
      const text = Buffer.from(rows.map((members) => `{${members.join(',')}}\n`).join(''));
      return compress ? gzipSync(text) : text;
    },
  };
}
