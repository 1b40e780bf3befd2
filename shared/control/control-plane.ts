import { messageOf } from '../core/errors.ts';
import type { PastedMessage } from '../runners/preview/messages.ts';
import { moveProgress } from '../runners/stream/move.ts';
import type { Project } from '../spec/project.ts';
import { followEdit, makeWay } from './after-edits.ts';
import { type Configuration, Draft, type Edit } from './configuration.ts';
import { ConfigurationStore } from './configuration-store.ts';
import { findTopics, topicWarnings } from './find-topics.ts';
import { SHARED } from './kinds.ts';
import { checkAgainstLiveData } from './live-checks.ts';
import { defineAnyFlow } from './manifest/define-flows.ts';
import type { ControlPorts } from './ports.ts';
import { manifestOf } from './project-manifest.ts';
import { pendingProjects, publishProject } from './publisher.ts';
import { type EntryRemark, Refusal } from './refusal.ts';
import { isAffected } from './uses.ts';
import { validate } from './validate.ts';

interface ChangeOptions {
  readonly author: string;
  /** Skip the checks against live tables and parked rows. */
  readonly force?: boolean;
  readonly dryRun?: boolean;
  /** Given by an editor, even if it has none: messages that the saved Flows should be able to read. */
  readonly samples?: readonly PastedMessage[];
}

interface Outcome<Result> {
  readonly result: Result;
  readonly changes: readonly Edit[];
  readonly warnings: readonly EntryRemark[];
  /** The Flows that were not edited themselves, and now do something else. */
  readonly affected: readonly { readonly project: string; readonly name: string }[];
}

const COMMIT_ATTEMPTS = 20;
const MAX_BACKOFF_MS = 100;

/** The one way in which the configuration changes: edit, validate, commit, publish. */
export class ControlPlane {
  readonly ports: ControlPorts;
  readonly store: ConfigurationStore;

  constructor(ports: ControlPorts) {
    this.ports = ports;
    this.store = new ConfigurationStore(ports.table);
  }

  /** `edit` runs again if another change comes first, so it should check what it relies on each time. */
  async change<Result>(options: ChangeOptions, edit: (draft: Draft) => Result): Promise<Outcome<Result>> {
    for (let attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
      const base = await this.store.load();
      const savedAt = new Date(this.ports.clock.now()).toISOString();
      const draft = new Draft(base, { author: options.author, savedAt, idOf: this.store.idOf });
      const result = edit(draft);
      const { changes } = draft;
      const outcome = { result, changes, ...(await this.#check(draft, options)) };
      if (options.dryRun || changes.length === 0) return outcome;
      if (await this.store.commit(draft))
        return { ...outcome, warnings: [...outcome.warnings, ...(await this.#putIntoEffect(draft))] };
      await this.ports.clock.sleep(Math.random() * MAX_BACKOFF_MS);
    }
    throw new Refusal('CONFLICT', 'Too many changes are being made at once. Try again.');
  }

  /** Whether a project's Streams and schedules are behind what was saved. */
  async isPending(configuration: Configuration, project: string): Promise<boolean> {
    return (await pendingProjects(configuration, this.ports)).includes(project);
  }

  /** Run every minute: publishes what an interrupted request left, finds new topics, and ends the moves that are complete. */
  async upkeep(): Promise<void> {
    const configuration = await this.store.load();
    const pending = await pendingProjects(configuration, this.ports);
    // A Flow that is not yet on its new Stream cannot leave the old one.
    const settled = configuration.values('project', SHARED).filter(({ name }) => !pending.includes(name));
    try {
      await this.#publish(pending);
    } finally {
      await this.#finishMoves(configuration, settled);
    }
  }

  /** For a runtime whose schedules and running Jobs did not outlive its process. */
  async publishAfresh(): Promise<void> {
    const projects = (await this.store.load()).values('project', SHARED).map(({ name }) => name);
    await this.#publish(projects, { afresh: true });
  }

  async #check(
    draft: Draft,
    { force, samples }: ChangeOptions,
  ): Promise<Pick<Outcome<unknown>, 'warnings' | 'affected'>> {
    const validation = await validate(draft, this.ports);
    const { edited, warnings } = validation;
    const listening = edited.filter(({ definition }) => !definition.flow.stopped);
    warnings.push(
      ...(await topicWarnings(
        listening.map(({ definition, manifest }) => [definition, manifest]),
        this.ports,
      )),
    );
    if (!force) warnings.push(...(await checkAgainstLiveData(draft, validation, samples, this.ports)));
    const affected = edited
      .filter(({ before, definition }) => isAffected(before, definition))
      .map(({ definition: { project, flow } }) => ({ project, name: flow.name }));
    return { warnings, affected };
  }

  /** The change is saved by now, so a failure is a warning. */
  async #putIntoEffect(draft: Draft): Promise<EntryRemark[]> {
    try {
      const { changes } = draft;
      const isShared = changes.some(({ project }) => project === SHARED);
      const edited = changes.flatMap(({ kind, project }) => (kind === 'member' ? [] : project || []));
      for (const change of changes) await makeWay(change, draft, this.ports);
      await this.#publish([
        ...new Set([...edited, ...(isShared ? await pendingProjects(draft, this.ports) : [])]),
      ]);
      for (const change of changes) await followEdit(change, draft, this.ports);
      return [];
    } catch (error) {
      this.ports.logger.warn('A change was saved but not published', { error: messageOf(error) });
      const message =
        'It is saved, but may not be in effect yet. That is tried again every minute; see its status.';
      return [{ path: [], message }];
    }
  }

  /** One project's failure does not hold up the others. */
  async #publish(projects: readonly string[], options?: { readonly afresh: boolean }): Promise<void> {
    const failures: unknown[] = [];
    for (const project of projects)
      await publishProject(project, this.store, this.ports, options).catch((error: unknown) =>
        failures.push(error),
      );
    const hasNewTopics = await findTopics(await this.store.load(), this.ports).catch((error: unknown) =>
      failures.push(error),
    );
    if (projects.length > 0 || hasNewTopics) await this.ports.onPublished();
    if (failures.length > 0) throw failures[0];
  }

  async #finishMoves(configuration: Configuration, projects: readonly Project[]): Promise<void> {
    for (const project of projects) {
      for (const { value, move, name } of configuration.list('flow', project.name)) {
        if (!move) continue;
        const definition = { ...defineAnyFlow(manifestOf(configuration, project), value), move };
        if (!(await moveProgress(definition, this.ports, this.ports.minOverlapMs)).isComplete) continue;
        await this.change({ author: 'wormhole' }, (draft) => {
          const current = draft.find('flow', project.name, name);
          if (current?.move?.id === move.id) draft.replace({ ...current, move: undefined });
        });
        this.ports.logger.info('A Flow has moved', { project: project.name, flow: name, stream: move.to });
      }
    }
  }
}
