import { writeFile } from 'node:fs/promises';
import { ConfigurationError } from '../../shared/core/errors.ts';
import { withNewEpoch } from '../../shared/runners/recovery/new-epoch.ts';
import { UsageError } from '../errors.ts';
import { editedManifest, readManifest } from '../input/manifest-file.ts';
import type { ValuesOption } from '../input/variables.ts';
import { FolderObjectStore } from '../local/folder-object-store.ts';
import { print } from '../output/print.ts';

/** For a data folder with no API running. The epoch goes into the manifest, which is all that such a run has. */
export async function newEpoch(
  manifestPath: string,
  flow: string,
  options: ValuesOption & { readonly data: string; readonly json?: boolean },
): Promise<void> {
  const { manifest } = await readManifest(manifestPath, options);
  const source = await withNewEpoch(manifest, flow, new FolderObjectStore(options.data)).catch(
    (error: unknown) => {
      if (!(error instanceof ConfigurationError)) throw error;
      throw new UsageError(`${error.message} The data folder is ${options.data}.`);
    },
  );
  const index = manifest.sources.findIndex(({ namespace }) => namespace === source.namespace);
  await writeFile(
    manifestPath,
    await editedManifest(manifestPath, ['sources', index, 'epoch'], source.epoch),
  );
  print(
    options,
    { value: source },
    () =>
      `${manifestPath} now gives ${source.namespace} the epoch ${JSON.stringify(source.epoch)}. The parked rows land with the next run.`,
  );
}
