import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunAddress } from '../../shared/runners/jobs/run.ts';
import { RUNS_ROOT, RunStore } from '../../shared/runners/jobs/run-store.ts';
import { foldersUnder, type ObjectStore } from '../../shared/storage/object-store.ts';
import { isRunning } from './folder-lock.ts';

/** Here one process is every function, so a later one has to take up what it left if it died. */

const FOLDER = 'processes';

/** Says that this process may be running Jobs on the data folder. Resolves to the function that takes that back. */
export async function announceProcess(folder: string): Promise<() => Promise<void>> {
  const path = join(folder, FOLDER, String(process.pid));
  await mkdir(join(folder, FOLDER), { recursive: true });
  await writeFile(path, '');
  return () => rm(path, { force: true });
}

/** For each input file, the last offset that is on the topic log or beyond it. */
export type Fed = Record<string, number>;

export function noteFed(folder: string, fed: Fed): Promise<void> {
  return writeFile(join(folder, FOLDER, String(process.pid)), JSON.stringify(fed));
}

/** To feed those messages again would bring back a fatal one at each start, before it could be set aside. */
export async function fedByDeadProcesses(folder: string): Promise<Fed> {
  const fed: Fed = {};
  for (const name of await readdir(join(folder, FOLDER)))
    if (!isRunning(Number(name)))
      Object.assign(
        fed,
        await readFile(join(folder, FOLDER, name), 'utf8')
          .then(JSON.parse)
          .catch(() => ({})),
      );
  return fed;
}

/** Whether another process is at work on the data folder. */
export async function isSharedNow(folder: string): Promise<boolean> {
  return (await readdir(join(folder, FOLDER))).some(
    (name) => name !== String(process.pid) && isRunning(Number(name)),
  );
}

export class LostRuns {
  readonly #folder: string;
  readonly #objects: ObjectStore;
  #mayHaveAny = true;

  constructor(folder: string, objects: ObjectStore) {
    this.#folder = join(folder, FOLDER);
    this.#objects = objects;
  }

  /** The runs without a result that no other process can have. They are looked for at first, and after one has died. */
  async *find(): AsyncIterable<RunAddress> {
    const others = (await readdir(this.#folder).catch(() => [])).filter(
      (name) => name !== String(process.pid),
    );
    const dead = others.filter((name) => !isRunning(Number(name)));
    for (const name of dead) await rm(join(this.#folder, name), { force: true });
    this.#mayHaveAny ||= dead.length > 0;
    if (!this.#mayHaveAny || others.length > dead.length) return;
    this.#mayHaveAny = false;
    for await (const project of foldersUnder(this.#objects, RUNS_ROOT))
      for await (const runId of foldersUnder(this.#objects, `${RUNS_ROOT}${project}/`)) {
        const store = new RunStore(this.#objects, { project, runId });
        if ((await store.run.get()) && !(await store.result.get())) yield { project, runId };
      }
  }
}
