import type { LambdaClient } from '@aws-sdk/client-lambda';
import { groupBy } from '../../core/collections.ts';
import { messageOf } from '../../core/errors.ts';
import type { Clock, Logger } from '../../core/ports.ts';
import { FlowCatalog } from '../../storage/flow-catalog.ts';
import { readFoundTopics } from '../../storage/found-topics.ts';
import type { ItemTable } from '../../storage/item-table.ts';
import {
  MAX_MATCHED_TOPICS,
  type MappingState,
  REFUSED,
  TOO_MANY_TOPICS,
  writeMappingStates,
} from '../../storage/mapping-states.ts';
import { withLease } from './lease.ts';
import type { MappingSettings } from './mapping-settings.ts';
import { isPassing, Mappings } from './mappings.ts';
import { type NeededTopics, neededTopics } from './needed-topics.ts';
import { type MappingAction, nextAction, type TopicFacts } from './next-action.ts';
import { readClaims, readStreams } from './registry.ts';

export interface ReconcilerPorts {
  readonly table: ItemTable;
  readonly lambda: LambdaClient;
  readonly clock: Clock;
  readonly logger: Logger;
}

interface Pass extends ReconcilerPorts {
  readonly neededOn: NeededTopics;
  readonly deadlineMs: number;
  changes: number;
}

/** An alarm counts the log lines that have this message. */
export const MAPPING_PROBLEM_MESSAGE = 'A mapping has a problem';

/** An account may make 15 such calls a second, and a pattern can ask for hundreds of mappings at once. */
const CHANGES_A_SECOND = 10;
const MAX_WHOLE_PROBLEMS = 100;

/**
 * Keeps a topic's mapping enabled exactly while a Flow needs the topic.
 * Each call of the result is one pass over every Stream. A Stream that fails does not hold up the others.
 */
export function createReconciler(ports: ReconcilerPorts): () => Promise<void> {
  const neededOn = neededTopics(new FlowCatalog(ports.table));
  return () =>
    withLease(ports, async (deadlineMs) => {
      const pass = { ...ports, neededOn, deadlineMs, changes: 0 };
      const failures: string[] = [];
      for (const [stream, settings] of await readStreams(ports.table)) {
        await reconcileStream(stream, settings, pass).catch((error: unknown) => {
          failures.push(`The mappings of Stream "${stream}" could not be checked: ${messageOf(error)}`);
        });
      }
      if (failures.length > 0) throw new Error(failures.join('\n'));
    });
}

async function reconcileStream(stream: string, settings: MappingSettings, pass: Pass): Promise<void> {
  const { table, lambda, clock, logger, deadlineMs } = pass;
  const seenMs = clock.now();
  const mappings = new Mappings(lambda, settings);
  const states: MappingState[] = [];
  for (const facts of await survey(stream, settings, mappings, pass)) {
    const change = clock.now() < deadlineMs ? nextAction(facts, settings, seenMs) : undefined;
    const state = change ? await attempt(stream, change, facts, mappings, logger) : stateOf(facts);
    if (state.problem) logger.warn(MAPPING_PROBLEM_MESSAGE, { stream, ...state });
    states.push(state);
    if (change && ++pass.changes % CHANGES_A_SECOND === 0) await clock.sleep(1000);
  }
  const refused = states.filter(({ state }) => state === REFUSED);
  if (refused.length > 0)
    logger.warn(MAPPING_PROBLEM_MESSAGE, {
      stream,
      ...refused[0],
      topics: refused.length,
      problem: TOO_MANY_TOPICS,
    });
  await writeMappingStates(table, stream, withShortProblems(states), seenMs);
}

/** One cause can give every mapping a problem, and all the states have to fit in one item. */
function withShortProblems(states: readonly MappingState[]): MappingState[] {
  let count = 0;
  return states.map((own) =>
    own.problem && ++count > MAX_WHOLE_PROBLEMS ? { ...own, problem: 'See the log.' } : own,
  );
}

async function survey(
  stream: string,
  { maxConcurrency }: MappingSettings,
  mappings: Mappings,
  { table, neededOn }: Pass,
): Promise<TopicFacts[]> {
  const claims = await readClaims(table, stream);
  const declared = claims.map(({ topic }) => topic);
  const needs = await neededOn(stream, declared, await readFoundTopics(table, stream));
  const existing = groupBy(await mappings.list(), ({ topic }) => topic);
  const needed = new Set(
    [...needs.needed].filter(
      (topic) => !needs.absent.has(topic) || existing.has(topic) || declared.includes(topic),
    ),
  );
  const matched = new Set(needs.matched);
  const refused = new Set(
    needs.matched.slice(MAX_MATCHED_TOPICS[maxConcurrency ? 'withMaxConcurrency' : 'usual']),
  );
  const topics = new Set([...declared, ...needed, ...existing.keys()]);
  return [...topics].sort().map((topic) => {
    const own = existing.get(topic) ?? [];
    return {
      topic,
      isNeeded: needed.has(topic) && !refused.has(topic),
      isMatched: matched.has(topic),
      isRefused: refused.has(topic),
      claims: claims.filter((claim) => claim.topic === topic),
      mapping: own.find(({ state }) => state !== 'Deleting') ?? own[0],
    };
  });
}

async function attempt(
  stream: string,
  change: MappingAction,
  facts: TopicFacts,
  mappings: Mappings,
  logger: Logger,
): Promise<MappingState> {
  try {
    const state = await apply(change, facts, mappings);
    logger.info('A mapping was changed', { stream, topic: facts.topic, change, state });
    return { ...stateOf(facts), state };
  } catch (error) {
    if (isPassing(error)) return stateOf(facts);
    return { ...stateOf(facts), problem: `Lambda refused to ${change} the mapping: ${messageOf(error)}` };
  }
}

function apply(
  change: MappingAction,
  { topic, mapping, isMatched }: TopicFacts,
  mappings: Mappings,
): Promise<string> {
  if (!mapping) return mappings.create(topic, isMatched);
  if (change === 'delete') return mappings.delete(mapping);
  if (change === 'update') return mappings.update(mapping);
  return mappings.setEnabled(mapping, change === 'enable');
}

function stateOf({ topic, isNeeded, isRefused, mapping }: TopicFacts): MappingState {
  if (isRefused) return { topic, state: REFUSED };
  return { topic, state: mapping?.state ?? 'Missing', problem: isNeeded ? mapping?.problem : undefined };
}
