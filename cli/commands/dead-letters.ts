import { existsSync } from 'node:fs';
import { systemClock } from '../../shared/core/ports.ts';
import { suggestion } from '../../shared/core/suggest.ts';
import { decodedRecord } from '../../shared/runners/preview/decoded.ts';
import { DeadLetters } from '../../shared/runners/recovery/dead-letters.ts';
import { letterSummary } from '../../shared/runners/recovery/letter-summary.ts';
import { foldersUnder } from '../../shared/storage/object-store.ts';
import { DEAD_LETTERS_ROOT } from '../../shared/storage/set-aside.ts';
import { storeRecord } from '../../shared/storage/stored-record.ts';
import { EXIT, UsageError } from '../errors.ts';
import { type LocalManifest, readManifest } from '../input/manifest-file.ts';
import { FolderObjectStore } from '../local/folder-object-store.ts';
import { withRegistries } from '../local/local-registries.ts';
import { LocalRuntime } from '../local/runtime.ts';
import { printDiscarded, printLetters } from '../output/letters.ts';
import { Tally } from '../output/tally.ts';
import { chosenLetters, type DeadLetterOptions } from './letter-options.ts';

/** Dead letters in a data folder, with no API running. */

export async function listLetters(manifestPath: string, options: DeadLetterOptions): Promise<void> {
  const { letters: stored, local } = await open(manifestPath, options);
  const { letters, next } = await stored.list(options);
  printLetters(letters.map(letterSummary), next, options);
  const { project, flows } = local.manifest;
  if (flows.some(({ name, kind }) => name === options.flow && kind === 'view'))
    console.error(
      `A view may also have error rows, which are in its state. While "wormhole dev" is running, list them with: wormhole flows error-rows ${project} ${options.flow}`,
    );
}

export async function showLetter(
  manifestPath: string,
  id: string,
  options: DeadLetterOptions,
): Promise<void> {
  const { letters, local } = await open(manifestPath, options);
  const { record, ...letter } = await letters.get(id);
  const decoded = await withRegistries({ ...local, data: options.data }, (ports) =>
    decodedRecord(record, local.manifest, ports),
  );
  console.log(JSON.stringify({ ...letter, record: storeRecord(record), decoded }, null, 2));
}

export async function discardLetters(
  manifestPath: string,
  ids: readonly string[],
  options: DeadLetterOptions,
): Promise<void> {
  const rows = await (await open(manifestPath, options)).letters.discard(chosenLetters(ids, options));
  printDiscarded(rows, options);
}

export async function redriveLetters(
  manifestPath: string,
  ids: readonly string[],
  options: DeadLetterOptions,
): Promise<number> {
  const selection = chosenLetters(ids, options);
  const { letters, local } = await open(manifestPath, options);
  const runtime = await LocalRuntime.start({ folder: options.data, keepsTable: false, postgresPort: 0 });
  const tally = new Tally([options.flow]);
  try {
    await runtime.apply(local);
    const flow = (await runtime.recovery.flows()).get(`${local.manifest.project}/${options.flow}`);
    if (!flow)
      throw new UsageError(
        `"${options.flow}" is not a Flow with a sink. For a Job's dead letters, run the Job again.`,
      );
    for await (const report of letters.redrive(flow, selection, runtime.ports)) tally.addFlow(report);
  } finally {
    await runtime.close();
  }
  console.log(options.json ? JSON.stringify(tally) : tally.table());
  for (const note of tally.notes(options.data)) console.error(note);
  return tally.isAllDelivered ? EXIT.delivered : EXIT.undelivered;
}

async function open(
  manifestPath: string,
  { flow, data, table, values }: DeadLetterOptions,
): Promise<{ letters: DeadLetters; local: LocalManifest }> {
  const local = await readManifest(manifestPath, { values });
  const { project, flows } = local.manifest;
  if (!existsSync(data))
    throw new UsageError(
      `There is no folder ${data}. Give --data the folder of the run that made the dead letters.`,
    );
  const objects = new FolderObjectStore(data);
  const names = flows.map(({ name }) => name);
  for await (const name of foldersUnder(objects, `${DEAD_LETTERS_ROOT}${project}/`))
    if (name.startsWith('job.') || !name.includes('.')) names.push(name);
  if (!names.includes(flow)) throw new UsageError(`There is no Flow "${flow}".${suggestion(flow, names)}`);
  return { letters: new DeadLetters(objects, project, flow, systemClock, table), local };
}
