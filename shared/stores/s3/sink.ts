import pLimit from 'p-limit';
import { at, groupBy } from '../../core/collections.ts';
import { asOutage, type Outage, Overload } from '../../core/errors.ts';
import type { Column } from '../../core/values/types.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import { digestOf, type Identified, rowIds } from '../row-ids.ts';
import type { CheckedBatch, Sink, SinkTarget } from '../sink.ts';
import { type FileFormat, jsonLines } from './formats.ts';
import { fileColumns, partitioner } from './layout.ts';
import { type S3SinkSettings, sinkSettings } from './settings.ts';

export const MAX_CONNECTIONS = 4;
/** A batch over thousands of partitions must not hold the function until it times out. */
const MAX_WRITE_MS = 20_000;

export type Put = (key: string, body: Uint8Array, contentType: string) => Promise<void>;

interface FileRow extends Identified {
  readonly folder: string;
  readonly encoded: unknown[];
}

interface Prepared {
  readonly format: FileFormat;
  readonly rows: readonly FileRow[];
  readonly failed: Failures;
}

export function s3Sink(target: SinkTarget, put: Put): Sink {
  const settings = sinkSettings.parse(target.settings);
  return {
    async write(batch) {
      const { format, rows, failed } = await prepare(batch, rowIds(batch, target), settings);
      const deadlineMs = Date.now() + MAX_WRITE_MS;
      let halt: Outage | undefined;
      const partitions = groupBy(rows, ({ folder }) => `${target.namespace.table}/${folder}`);
      await pLimit(MAX_CONNECTIONS).map(partitions, async ([folder, own]) => {
        if (Date.now() > deadlineMs) halt ??= new Overload('S3_SLOW', 'The batch has too many partitions.');
        const outage = halt ?? (await putFile(folder, own, format, put).catch(asOutage));
        if (!outage) return;
        halt ??= outage;
        for (const { change } of own) failed.set(change, outage);
      });
      // Rows that have landed are not parked, because a parked batch may be divided differently.
      if (halt && failed.size === batch.changes.length) throw halt;
      return { stale: new Set(), failed };
    },
    async check(batch) {
      const ids = batch.changes.map(() => '');
      return { failed: (await prepare(batch, ids, settings)).failed };
    },
  };
}

async function prepare(
  { shape, changes }: CheckedBatch,
  ids: readonly string[],
  settings: S3SinkSettings,
): Promise<Prepared> {
  const format = await formatFor(fileColumns(shape, settings), settings);
  const folderOf = partitioner(shape, settings);
  const { encoded: rows, failed } = encodeEach(changes, (change, index) => {
    const id = at(ids, index);
    const encoded = format.encode([...change.values, change.operation === 'd' ? 0 : 1, id]);
    return { change, id, folder: folderOf(change), encoded };
  });
  return { format, rows, failed };
}

/** The name stands for exactly these rows, so an object can only ever be replaced by the same rows. */
async function putFile(
  folder: string,
  rows: readonly FileRow[],
  format: FileFormat,
  put: Put,
): Promise<void> {
  const name = digestOf(rows.map(({ id }) => id).sort());
  const body = format.file(rows.map(({ encoded }) => encoded));
  await put(`${folder}${name}.${format.extension}`, body, format.contentType);
}

async function formatFor(columns: readonly Column[], settings: S3SinkSettings): Promise<FileFormat> {
  if (settings.format === 'jsonl') return jsonLines(columns, settings);
  const { parquet } = await import('./parquet.ts');
  return parquet(columns, settings);
}
