import { messageOf } from '../../core/errors.ts';
import { isObject } from '../../core/values/json.ts';
import { withLease } from './lease.ts';
import type { MappingSettings } from './mapping-settings.ts';
import { isPassing, isSettled, Mappings } from './mappings.ts';
import type { ReconcilerPorts } from './reconciler.ts';
import { readStreams, setClaim, setStream } from './registry.ts';

/** The custom resources through which a deployment and the reconciler take turns. */
export const RESOURCE_TYPES = { stream: 'Custom::WormholeStream', claim: 'Custom::WormholeTopic' } as const;

/** CloudFormation's request to a custom resource. */
interface DeploymentEvent {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  readonly ResourceType: string;
  readonly ResponseURL: string;
  readonly StackId: string;
  readonly RequestId: string;
  readonly LogicalResourceId: string;
  /** A Stream has `settings`, as JSON because CloudFormation turns numbers into text. A claim has `topic`. */
  readonly ResourceProperties: { readonly stream: string; readonly settings: string; readonly topic: string };
}

const POLL_MS = 3000;
const ANSWER_ATTEMPTS = 3;
const ANSWER_TIMEOUT_MS = 10_000;
/** The whole answer may have 4,096 bytes. */
const MAX_REASON_LENGTH = 1000;

export function isDeploymentEvent(event: unknown): event is DeploymentEvent {
  return isObject(event) && 'RequestType' in event && 'ResponseURL' in event;
}

/** Always answers, because CloudFormation would otherwise wait for its timeout and give no reason. */
export async function handleDeploymentEvent(
  event: DeploymentEvent,
  ports: ReconcilerPorts,
  deadlineMs: number,
): Promise<void> {
  const change = event.ResourceType === RESOURCE_TYPES.stream ? changeStream : changeClaim;
  const outcome = await change(event, ports, deadlineMs).then(
    () => ({ Status: 'SUCCESS' }),
    (error: unknown) => ({ Status: 'FAILED', Reason: messageOf(error).slice(0, MAX_REASON_LENGTH) }),
  );
  const { StackId, RequestId, LogicalResourceId, RequestType } = event;
  ports.logger.info('A deployment step ended', { resource: LogicalResourceId, RequestType, ...outcome });
  const answer = { ...outcome, StackId, RequestId, LogicalResourceId, PhysicalResourceId: LogicalResourceId };
  await sendAnswer(event.ResponseURL, JSON.stringify(answer), ports);
}

/** Deleting a function leaves its mappings behind, so a Stream that goes takes the reconciler's with it. */
async function changeStream(
  event: DeploymentEvent,
  ports: ReconcilerPorts,
  deadlineMs: number,
): Promise<void> {
  const { stream } = event.ResourceProperties;
  const settings: MappingSettings = JSON.parse(event.ResourceProperties.settings);
  const isGoing = event.RequestType === 'Delete';
  await withLease(ports, () => setStream(ports.table, stream, isGoing ? null : settings));
  if (isGoing) await removeMappings(settings, () => true, ports, deadlineMs);
}

/**
 * A claim is created just before the stack's mapping and deleted just after it. Lambda refuses a second
 * mapping for a topic, so any that exists makes way; the new one resumes at the same group's offsets.
 */
async function changeClaim(
  event: DeploymentEvent,
  ports: ReconcilerPorts,
  deadlineMs: number,
): Promise<void> {
  if (event.RequestType === 'Update') return;
  const { stream, topic } = event.ResourceProperties;
  const claim = event.RequestType === 'Create' ? { topic, sinceMs: ports.clock.now() } : null;
  await withLease(ports, () => setClaim(ports.table, stream, event.LogicalResourceId, claim));
  if (!claim) return;
  const settings = (await readStreams(ports.table)).get(stream);
  if (!settings)
    throw new Error(`Stream "${stream}" is not in the table. Change a setting of it and deploy.`);
  await removeMappings(settings, (own) => own === topic, ports, deadlineMs);
}

async function removeMappings(
  settings: MappingSettings,
  isUnwanted: (topic: string) => boolean,
  { lambda, clock }: ReconcilerPorts,
  deadlineMs: number,
): Promise<void> {
  const mappings = new Mappings(lambda, settings);
  const ignorePassing = (error: unknown): undefined => {
    if (!isPassing(error)) throw error;
  };
  let waitingFor = 'Lambda does not list them';
  while (clock.now() < deadlineMs) {
    const left = (await mappings.list().catch(ignorePassing))?.filter(({ topic }) => isUnwanted(topic));
    if (left?.length === 0) return;
    for (const mapping of left?.filter(isSettled) ?? []) await mappings.delete(mapping).catch(ignorePassing);
    waitingFor = left?.map(({ topic, state }) => `"${topic}" is ${state}`).join(', ') ?? waitingFor;
    await clock.sleep(POLL_MS);
  }
  throw new Error(
    `Mappings of ${settings.functionName} could not be removed in time (${waitingFor}). Try again.`,
  );
}

/** The URL is signed, so it stays out of errors and logs. */
async function sendAnswer(url: string, answer: string, { clock }: ReconcilerPorts): Promise<void> {
  for (let attempt = 1; attempt <= ANSWER_ATTEMPTS; attempt++) {
    // As bytes, because text would be given a content type that the signature does not cover.
    const request = {
      method: 'PUT',
      body: Buffer.from(answer),
      signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS),
    };
    const response = await fetch(url, request).catch(() => undefined);
    if (response?.ok) return;
    await clock.sleep(POLL_MS);
  }
  throw new Error(
    'CloudFormation could not be told the outcome. The deployment will time out; run it again.',
  );
}
