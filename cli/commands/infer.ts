import { stringify } from 'yaml';
import { inferSource, type Sample } from '../../shared/formats/infer-source.ts';
import { EXIT, UsageError } from '../errors.ts';
import { capturedRecords } from '../input/captured-records.ts';
import { InputFile } from '../input/input-file.ts';
import { print } from '../output/print.ts';

const MAX_SAMPLES = 10_000;

export async function inferCommand(options: {
  readonly input: string;
  readonly json?: boolean;
}): Promise<number> {
  const file = await InputFile.open(options.input);
  const samples: Sample[] = [];
  try {
    for await (const { bytes, line } of file.pieces()) {
      for (const { value } of capturedRecords(bytes) ?? [{ value: bytes }])
        if (value?.length) samples.push({ place: `${file.name}:${line}`, bytes: value });
      if (samples.length >= MAX_SAMPLES) break;
    }
  } finally {
    await file.close();
  }
  if (samples.length === 0) throw new UsageError(`${file.name} holds no message.`);
  const source = inferSource(samples);
  print(options, source, () => stringify(source).trimEnd());
  return EXIT.delivered;
}
