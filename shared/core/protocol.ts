export const DATA_KINDS = ['increment', 'initial', 'backfill'] as const;

/** What a Flow can choose to consume. */
export type DataKind = (typeof DATA_KINDS)[number];

/** Messages that say something about a source and carry no rows. */
export type SignalKind = 'heartbeat' | 'termination';

export const DEFAULT_PROTOCOL = 'data_increment_data';
export const INITIAL_PROTOCOL = 'data_initial_data';
export const HEARTBEAT_PROTOCOL = 'data_increment_heartbeat';

const PROTOCOL_KINDS = new Map<string, DataKind | SignalKind>([
  [DEFAULT_PROTOCOL, 'increment'],
  [INITIAL_PROTOCOL, 'initial'],
  ['data_batch_data', 'backfill'],
  [HEARTBEAT_PROTOCOL, 'heartbeat'],
  ['data_increment_termination', 'termination'],
  ['data_batch_termination', 'termination'],
]);

export function protocolOfKind(kind: DataKind): string {
  return [...PROTOCOL_KINDS].find(([, own]) => own === kind)?.[0] ?? DEFAULT_PROTOCOL;
}

export const PROTOCOLS: readonly string[] = [...PROTOCOL_KINDS.keys()];

/** `internal` is the original Wormhole's control traffic, which may share a topic with data. */
export function protocolKind(protocol: string): DataKind | SignalKind | 'internal' | undefined {
  return PROTOCOL_KINDS.get(protocol) ?? (/^(directive|feedback)_/.test(protocol) ? 'internal' : undefined);
}
