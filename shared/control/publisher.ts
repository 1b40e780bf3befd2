import { Jobs } from '../runners/jobs/jobs.ts';
import type { AnyFlow } from '../spec/flow.ts';
import type { Manifest } from '../spec/manifest.ts';
import { FlowCatalog } from '../storage/flow-catalog.ts';
import type { Item } from '../storage/item-table.ts';
import type { Configuration } from './configuration.ts';
import type { ConfigurationStore } from './configuration-store.ts';
import { SHARED } from './kinds.ts';
import { historyJobs, scheduledJobs } from './manifest/define-jobs.ts';
import type { ControlPorts } from './ports.ts';
import { emptyManifest, fingerprintOf, manifestOf, runningDefinitions } from './project-manifest.ts';

/** For each project, the fingerprint that is in effect, under the configuration's version. */
const PUBLISHED = 'published';

/** The projects whose saved state is not in effect. */
export async function pendingProjects(
  configuration: Configuration,
  { table }: ControlPorts,
): Promise<string[]> {
  const published = new Map<string, string>();
  for await (const { sort, body } of table.list<string>(PUBLISHED)) published.set(sort, body);
  const names = [...published.keys(), ...configuration.values('project', SHARED).map(({ name }) => name)];
  return [...new Set(names)].filter(
    (name) => published.get(name) !== fingerprintOf(configuration, manifestNamed(configuration, name)),
  );
}

/**
 * Puts what was saved into effect. It can be repeated, so whatever interrupts it is mended by the next call.
 * With `afresh`, it trusts nothing to be in effect, as when the local runtime starts.
 */
export async function publishProject(
  project: string,
  store: ConfigurationStore,
  ports: ControlPorts,
  { afresh = false } = {},
): Promise<void> {
  const { table, scheduler, streamsWithDestination } = ports;
  const [catalog, jobs] = [new FlowCatalog(table, streamsWithDestination), new Jobs(ports)];
  const key = { partition: PUBLISHED, sort: project };
  // A rival may have published a later state meanwhile, and schedules cannot be set conditionally.
  for (let done: string | undefined; ; ) {
    const configuration = await store.load();
    const manifest = manifestNamed(configuration, project);
    const fingerprint = fingerprintOf(configuration, manifest);
    if (fingerprint === done) return;
    const earlier = afresh ? undefined : await table.get<string>(key);
    await catalog.publish(project, runningDefinitions(configuration, manifest), configuration.version);
    await jobs.schedule(project, scheduledJobs(manifest), scheduler);
    await jobs.fillHistories(historyJobs(manifest, editedFlows(configuration, project, earlier)));
    // After an upgrade, the same version can have another fingerprint.
    await table.putIfNewer({ ...key, version: configuration.version, body: fingerprint }, { orEqual: true });
    done = fingerprint;
  }
}

function manifestNamed(configuration: Configuration, name: string): Manifest {
  const project = configuration.find('project', SHARED, name)?.value;
  return project?.name === name ? manifestOf(configuration, project) : emptyManifest(name);
}

/** An edit of one Flow must not begin again another's history, which someone may have stopped. */
function editedFlows(configuration: Configuration, project: string, earlier?: Item<string>): AnyFlow[] {
  return configuration
    .list('flow', project)
    .flatMap(({ value, version }) => (version > (earlier?.version ?? 0) ? value : []));
}
