import { systemClock } from '../../shared/core/ports.ts';
import type { SchemaPorts } from '../../shared/engine/schemas/schema-finder.ts';
import { Connections, connectWith } from '../../shared/stores/connections.ts';
import { NO_EXTENSIONS } from '../../shared/stores/extensions/host.ts';
import { FolderObjectStore } from './folder-object-store.ts';
import { LocalSecrets } from './local-secrets.ts';

/** For a command that reads messages without running the platform. It writes nothing to the data folder. */
export async function withRegistries<Result>(
  {
    passwords = new Map(),
    data,
  }: { readonly passwords?: ReadonlyMap<string, string>; readonly data?: string },
  work: (ports: SchemaPorts) => Promise<Result>,
): Promise<Result> {
  const secrets = new LocalSecrets(data);
  secrets.fromManifest = passwords;
  const connections = new Connections(connectWith({ secrets, extensions: NO_EXTENSIONS }), systemClock);
  const objects = data === undefined ? undefined : new FolderObjectStore(data);
  try {
    return await work({ connections, clock: systemClock, objects, isReadOnly: true });
  } finally {
    await connections.close();
  }
}
