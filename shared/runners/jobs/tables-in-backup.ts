import { backupFolders, listFolders, readObject } from '../../engine/backup/read.ts';
import { compileFlow } from '../../engine/compile-flow.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { deliveriesFor } from '../../engine/route/dispatch.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import type { JobDefinition } from '../../spec/job.ts';
import type { MirrorPart } from '../../spec/mirror.ts';
import { ALL_TIME } from './range.ts';
import type { SweptTable } from './run.ts';

/** A folder's first objects may have nothing but tombstones. */
const OBJECTS_TO_TRY = 5;

/** A mirror's upsert tables. Only a table's messages say what its key is, so some of each folder are read. */
export async function tablesInBackup(
  { flow, job }: JobDefinition,
  given: PipelinePorts,
): Promise<SweptTable[]> {
  const [mirror, ports] = [compileFlow(flow, 'sweep'), { ...given, isReadOnly: true }];
  const parts = new Map<string, MirrorPart>();
  for (const folder of await backupFolders(ports.objects, flow)) {
    let tries = 0;
    for await (const { key } of listFolders(ports.objects, flow.project, [folder], ALL_TIME)) {
      const shares = await mirror.shareOut(
        await deliveriesFor(mirror, await readObject(ports.objects, key), ports),
        ports,
      );
      const found = shares.flatMap(([own]) => (isUpsert(own) && own.definition.part) || []);
      for (const part of found) parts.set(part.table, part);
      if (found.length > 0 || ++tries === OBJECTS_TO_TRY) break;
    }
  }
  return [...parts]
    .filter(([table]) => job.tables?.includes(table) ?? true)
    .map(([table, part]) => ({ table, part }));
}

function isUpsert({ definition: { flow }, parksAll }: CompiledFlow): boolean {
  return !parksAll && flow.sink.mode === 'upsert' && flow.sink.keys.length > 0;
}
