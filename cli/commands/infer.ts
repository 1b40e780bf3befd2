import { stringify } from 'yaml';
import { inferSource, type Sample } from '../../shared/formats/infer-source.ts';
import { UsageError } from '../errors.ts';
import { peekRecords } from '../input/peek-records.ts';
import { print } from '../output/print.ts';

const MAX_SAMPLES = 10_000;

export async function inferCommand(options: {
  readonly input: string;
  readonly json?: boolean;
}): Promise<void> {
  const samples: Sample[] = [];
  for await (const { record, line } of peekRecords(options.input)) {
    if (record.value?.length) samples.push({ place: `${options.input}:${line}`, bytes: record.value });
    if (samples.length === MAX_SAMPLES) break;
  }
  if (samples.length === 0) throw new UsageError(`${options.input} holds no message.`);
  const source = inferSource(samples);
  print(options, source, () => stringify(source).trimEnd());
}
