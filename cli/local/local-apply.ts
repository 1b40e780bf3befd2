import type { Caller } from '../../shared/control/access.ts';
import { applyManifest, contentsOf, ensureMember, labelOf } from '../../shared/control/apply.ts';
import type { ControlPlane } from '../../shared/control/control-plane.ts';
import { SHARED } from '../../shared/control/kinds.ts';
import type { EntryRemark } from '../../shared/control/refusal.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';

/** Whoever holds the token that `wormhole dev` prints. */
export const LOCAL_ADMIN: Caller = { name: 'local', role: 'admin' };

const LAST_APPLIED = { partition: 'local', sort: 'manifest' };

interface Applied {
  readonly project: string;
  readonly contents: readonly string[];
}

/**
 * Applies the manifest that `wormhole dev` watches. One of another project takes the earlier one's place.
 * It removes only what the last manifest had, so that work done in the console outlives a restart.
 */
export async function applyLocally(
  control: ControlPlane,
  manifest: Manifest,
): Promise<readonly EntryRemark[]> {
  const { table } = control.ports;
  const earlier = await table.get<Applied>(LAST_APPLIED);
  const owned = new Set(earlier?.body.contents);
  const { warnings } = await control.change({ author: LOCAL_ADMIN.name, force: true }, (draft) => {
    const replaced = earlier && draft.find('project', SHARED, earlier.body.project);
    if (replaced && replaced.name !== manifest.project) draft.removeProject(replaced);
    const project = draft.find('project', SHARED, manifest.project);
    if (project) ensureMember(draft, project.name, LOCAL_ADMIN);
    applyManifest(draft, manifest, LOCAL_ADMIN, true, (entry) => !owned.has(labelOf(entry)));
  });
  const body: Applied = { project: manifest.project, contents: contentsOf(manifest) };
  await table.putIfNewer({ ...LAST_APPLIED, version: (earlier?.version ?? 0) + 1, body });
  return warnings;
}
