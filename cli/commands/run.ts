import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { KafkaRecord } from '../../shared/model/record.ts';
import { EXIT, UsageError } from '../errors.ts';
import { fileRecords } from '../input/file-records.ts';
import { InputFile } from '../input/input-file.ts';
import { type LocalManifest, readManifest } from '../input/manifest-file.ts';
import { batches } from '../local/batches.ts';
import { LocalRuntime } from '../local/runtime.ts';
import { Tally } from '../output/tally.ts';

export interface RunOptions {
  readonly input: readonly string[];
  readonly data?: string;
  readonly json?: boolean;
}

export async function runCommand(manifestPath: string, options: RunOptions): Promise<number> {
  const local = await readManifest(manifestPath);
  if (local.manifest.flows.length === 0)
    throw new UsageError(`${manifestPath} has no Flows. Add one to "flows".`);
  // All of them are opened first, so that a mistyped name stops the run before it writes anything.
  const files: InputFile[] = [];
  for (const name of options.input) files.push(await InputFile.open(name));

  const folder = options.data ?? (await mkdtemp(join(tmpdir(), 'wormhole-')));
  const tally = new Tally(local.manifest.flows.map(({ name }) => name));
  try {
    await feed(files, local, folder, tally);
  } finally {
    await Promise.all(files.map((file) => file.close()));
    if (!options.data && tally.isAllDelivered) await rm(folder, { recursive: true, force: true });
  }
  console.log(options.json ? JSON.stringify(tally) : tally.table());
  for (const note of tally.notes(folder)) console.error(note);
  return tally.isAllDelivered ? EXIT.delivered : EXIT.undelivered;
}

async function feed(
  files: readonly InputFile[],
  local: LocalManifest,
  folder: string,
  tally: Tally,
): Promise<void> {
  const runtime = await LocalRuntime.start({ folder, keepsTable: false, postgresPort: 0 });
  async function* records(file: InputFile): AsyncIterable<KafkaRecord> {
    for await (const { record } of fileRecords(file, runtime.flows, runtime.objects)) yield record;
  }
  try {
    await runtime.apply(local);
    for (const file of files) {
      for await (const batch of batches(records(file))) tally.add(await runtime.broadcast(batch));
    }
  } finally {
    await runtime.close();
  }
}
