import { isDeepStrictEqual } from 'node:util';
import { at, getOrCreate, groupBy } from '../core/collections.ts';
import { asOutage } from '../core/errors.ts';
import { namespaceOf } from '../core/namespace.ts';
import { isPattern } from '../core/pattern.ts';
import { type AnyDefinition, isImplied, sourcesRead, topicsRead } from '../spec/flow.ts';
import { findInstance } from '../spec/instance.ts';
import type { Manifest } from '../spec/manifest.ts';
import { readsTopic, type Source, topicOf } from '../spec/source.ts';
import {
  type FoundTopics,
  MAX_FOUND_TOPICS,
  NO_TOPICS_FOUND,
  readFoundTopics,
  writeFoundTopics,
} from '../storage/found-topics.ts';
import type { Configuration } from './configuration.ts';
import { SHARED } from './kinds.ts';
import type { ControlPorts } from './ports.ts';
import { manifestOf, runningDefinitions } from './project-manifest.ts';
import type { EntryRemark } from './refusal.ts';

/** Lambda's mappings take no patterns, so the cluster is asked which topics there are. */

/** A cluster's topics, or why they are not known. */
type Listing = readonly string[] | { readonly problem: string };
type Reading = readonly [definition: AnyDefinition, manifest: Manifest];

/** Asks each cluster once. */
class Listings {
  readonly #ports: ControlPorts;
  readonly #byInstance = new Map<string | undefined, Promise<Listing>>();

  constructor(ports: ControlPorts) {
    this.#ports = ports;
  }

  of(source: Source, { instances }: Manifest): Promise<Listing> {
    const { system, instance: name } = namespaceOf(source.namespace);
    const clusters = instances.filter((own) => own.system === 'kafka');
    const isOnKafka = system.toLowerCase() === 'kafka';
    const only = clusters.length === 1 && isPattern(source.topic) ? clusters[0] : undefined;
    const instance = isOnKafka ? findInstance(clusters, { system, instance: name }) : only;
    const advice = isOnKafka ? `a kafka instance named "${name}"` : 'exactly one kafka instance';
    return getOrCreate(this.#byInstance, instance?.name ?? advice, async () => {
      try {
        return (
          (await this.#ports.listTopics?.(instance)) ?? {
            problem: `Give the project ${advice}, by which its cluster can be asked.`,
          }
        );
      } catch (error) {
        return { problem: asOutage(error).message };
      }
    });
  }
}

/** For Flows that are being saved. */
export async function topicWarnings(
  readings: readonly Reading[],
  ports: ControlPorts,
): Promise<EntryRemark[]> {
  const listings = new Listings(ports);
  const warnings: EntryRemark[] = [];
  for (const reading of readings) {
    const [{ project, flow }] = reading;
    const { problem } = await survey(reading, listings, ports);
    if (problem)
      warnings.push({ project, kind: 'flow', name: flow.name, path: ['source'], message: problem });
  }
  return warnings;
}

/** Notes what each Stream's patterns match now. Says whether that has changed. */
export async function findTopics(configuration: Configuration, ports: ControlPorts): Promise<boolean> {
  const [listings, seenMs] = [new Listings(ports), ports.clock.now()];
  const readings = configuration.values('project', SHARED).flatMap((project) => {
    const manifest = manifestOf(configuration, project);
    return runningDefinitions(configuration, manifest)
      .filter(isSearching)
      .map((own): Reading => [own, manifest]);
  });
  let hasChanged = false;
  for (const [stream, own] of groupBy(readings, ([{ flow }]) => flow.stream)) {
    const before = await readFoundTopics(ports.table, stream);
    const after = await foundFor(own, before, listings, ports);
    if (isDeepStrictEqual(before, after)) continue;
    await writeFoundTopics(ports.table, stream, after, seenMs);
    hasChanged = true;
  }
  return hasChanged;
}

export function isSearching(definition: AnyDefinition): boolean {
  return Boolean(definition.covers?.length) || topicsRead(definition).some(isPattern);
}

async function foundFor(
  readings: readonly Reading[],
  before: FoundTopics,
  listings: Listings,
  ports: ControlPorts,
): Promise<FoundTopics> {
  const surveys = await Promise.all(readings.map((reading) => survey(reading, listings, ports, before)));
  const matching = new Set(surveys.flatMap(({ topics }) => topics));
  const topics = new Set([...before.topics.filter((topic) => matching.has(topic)), ...matching]);
  return {
    topics: [...topics].slice(0, MAX_FOUND_TOPICS),
    absent: [...new Set(surveys.flatMap(({ absent }) => absent))],
    problems: readings.flatMap(([{ project, flow }], index) => {
      const message = at(surveys, index).problem;
      return message ? [{ project, flow: flow.name, message }] : [];
    }),
  };
}

/** A cluster that does not answer takes no topic away. */
async function survey(
  [definition, manifest]: Reading,
  listings: Listings,
  { deployment, listTopics }: ControlPorts,
  before = NO_TOPICS_FOUND,
): Promise<{ topics: string[]; absent: string[]; problem?: string }> {
  const found: { topics: string[]; absent: string[]; problem?: string } = { topics: [], absent: [] };
  const wanted = topicsRead(definition);
  if (wanted.length === 0) return { ...found, problem: deployment || listTopics ? NO_TOPIC : undefined };
  let mayHearAny = false;
  for (const source of sourcesRead(definition).filter((own) => topicOf(own) !== undefined)) {
    const listing = await listings.of(source, manifest);
    const isListed = !('problem' in listing);
    const topics = (isListed ? listing : before.topics).filter((topic) => readsTopic(source, topic));
    mayHearAny ||= !isListed || topics.length > 0;
    if (isPattern(source.topic)) found.topics.push(...topics.sort().slice(0, MAX_FOUND_TOPICS));
    if (isPattern(source.topic) && !isListed && listTopics)
      found.problem ??= `New topics that match ${source.topic} cannot be found. ${listing.problem}`;
    const implied = isImplied(definition, source) && wanted.length > 1 ? [topicOf(source) ?? ''] : [];
    found.absent.push(
      ...implied.filter((topic) => (isListed ? topics.length === 0 : before.absent.includes(topic))),
    );
  }
  if (!mayHearAny)
    found.problem = `Kafka has no topic that matches ${wanted.join(' or ')}, or does not show it. Check the source's topic, or start its producer.`;
  return found;
}

export const NO_TOPIC =
  'Its source names no topic, so it hears only those that its Stream reads for other reasons.';

/** For a deployment, whose functions reach the brokers as a Kafka sink does. */
export function topicLister({ connections }: Pick<ControlPorts, 'connections'>): ControlPorts['listTopics'] {
  return async (instance) => instance && connections.use(instance, '', async (store) => store.topics?.());
}
