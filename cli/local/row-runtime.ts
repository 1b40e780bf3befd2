import { existsSync } from 'node:fs';
import { rowScopeOf } from '../../shared/control/manifest/row-scope.ts';
import type { RowScope } from '../../shared/runners/rows/sought.ts';
import { UsageError } from '../errors.ts';
import type { RowOptions } from '../input/keys.ts';
import { readManifest } from '../input/manifest-file.ts';
import { recallViews } from './kept-views.ts';
import { LocalRuntime } from './runtime.ts';

/** For a trace or an erasure on a data folder, with no API running. */
export async function withRowScope<Result>(
  manifestPath: string,
  options: RowOptions,
  work: (scope: RowScope, runtime: LocalRuntime) => Promise<Result>,
): Promise<Result> {
  const local = await readManifest(manifestPath, options);
  const scope = rowScopeOf(local.manifest, options.source);
  if (!existsSync(options.data))
    throw new UsageError(`There is no folder ${options.data}. Give --data the folder of your runs.`);
  const runtime = await LocalRuntime.start({ folder: options.data, keepsTable: false, postgresPort: 0 });
  try {
    await recallViews(runtime.ports, await runtime.apply(local));
    return await work(scope, runtime);
  } finally {
    await runtime.close();
  }
}
