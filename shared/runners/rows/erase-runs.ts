import { commonNamespace, namespaceOf } from '../../core/namespace.ts';
import { keyDigest, spellingsOf } from '../../engine/privacy/key-set.ts';
import { namespacesRead } from '../../spec/flow.ts';
import { settingFor } from '../../spec/mirror.ts';
import { emptyFolder, foldersUnder } from '../../storage/object-store.ts';
import { PHASES, type Result, type Run } from '../jobs/run.ts';
import { RUNS_ROOT, RunStore } from '../jobs/run-store.ts';
import type { Example } from '../jobs/verification.ts';
import { addRows, type Erasing } from './erasure-state.ts';

/** Erasing from what the runs of Jobs have stored. */

interface StoredRun {
  readonly run: Run;
  readonly store: RunStore;
  readonly result: Result | undefined;
}

/** Those that read the source. */
async function* runsOf(
  { sought: { reader }, ports: { objects } }: Erasing,
  after = '',
): AsyncIterable<StoredRun> {
  const { project } = reader.definition;
  for await (const runId of foldersUnder(objects, `${RUNS_ROOT}${project}/`)) {
    const store = new RunStore(objects, { project, runId });
    const run = `${runId}/` > after ? await store.run.get() : undefined;
    if (
      run &&
      namespacesRead(run.definition.flow.flow).some((source) =>
        commonNamespace(namespaceOf(source), reader.source),
      )
    )
      yield { run, store, result: await store.result.get() };
  }
}

/** One that has not ended, and may hold rows that it read before the erasure. One that is not stopping comes first. */
export async function olderRun(
  erasing: Erasing,
  at: string,
): Promise<{ runId: string; isStopping: boolean } | undefined> {
  let stopping: string | undefined;
  for await (const { run, store, result } of runsOf(erasing)) {
    if (result || run.startedAt > at) continue;
    if (!(await store.stopRequest.get())) return { runId: run.runId, isStopping: false };
    stopping = run.runId;
  }
  return stopping === undefined ? undefined : { runId: stopping, isStopping: true };
}

/** A run that has left off has rows in its work files. Without them and its plans, a resume begins at the start. */
export async function* wipeRuns(erasing: Erasing): AsyncIterable<string> {
  for await (const { run, store, result } of erasing.isPlan ? [] : runsOf(erasing, erasing.progress.after)) {
    if (!result && !(await store.stopRequest.get())) continue;
    if (result?.state !== 'done') for (const phase of PHASES) await store.plan(phase).delete();
    await emptyFolder(store.objects, store.workPrefix);
    yield `${run.runId}/`;
  }
}

/** A report's examples name rows, and the details of its troubles may quote any. */
export async function* scrubReports(erasing: Erasing): AsyncIterable<string> {
  const isErased = exampleTest(erasing);
  for await (const { run, store, result } of runsOf(erasing, erasing.progress.after)) {
    if (!result) continue;
    const { verification, troubles } = result;
    const examples = verification?.examples.filter((example) => !isErased(example)) ?? [];
    const removed = (verification?.examples.length ?? 0) - examples.length;
    if (!erasing.isPlan && (removed > 0 || troubles.some(({ detail }) => detail)))
      await store.result.put({
        ...result,
        troubles: troubles.map((own) => ({ ...own, detail: undefined })),
        verification: verification && { ...verification, examples },
      });
    if (removed > 0) addRows(erasing.progress, "Jobs' reports", removed);
    yield `${run.runId}/`;
  }
}

/** An example has the sink's key, which may be made of other columns than those that are erased by. */
function exampleTest({
  sought: { columns, keys, stored },
  progress: { sinkKeys },
  salt,
}: Erasing): (example: Example) => boolean {
  const [digests, texts] = [new Set(sinkKeys), new Set(stored.flat())];
  return ({ key, values = {} }) => {
    const own = columns.map((name) => settingFor(key, name));
    return (
      sinkKeys === null ||
      digests.has(sinkKeyDigest(salt, key)) ||
      (!own.includes(undefined) && spellingsOf(own as string[]).some((spelling) => keys.has(spelling))) ||
      columns.some((name) =>
        Object.values(settingFor(values, name) ?? {}).some((text) => texts.has(text ?? '')),
      )
    );
  };
}

export function sinkKeyDigest(salt: string, key: Readonly<Record<string, string>>): string {
  return keyDigest(salt, spellingsOf(Object.values(key)).at(-1) ?? []);
}
