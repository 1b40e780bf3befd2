import { contentId } from '../storage/stored-format.ts';

/** What all the mappings of one Stream share, whether the stack or the reconciler makes them. */
export interface MappingSettings {
  readonly functionName: string;
  readonly groupPrefix: string;
  /** For MSK. */
  readonly clusterArn?: string;
  /** For a self-managed cluster. */
  readonly bootstrapServers?: readonly string[];
  /** Lambda's source access configurations: secrets, and the pollers' network. */
  readonly access: readonly { readonly type: string; readonly uri: string }[];
  readonly startingPosition: 'TRIM_HORIZON' | 'LATEST';
  readonly batchSize: number;
  readonly batchWindowSeconds: number;
  readonly destinationArn?: string;
}

const MAX_GROUP_ID_LENGTH = 200;

/** Stable, so that a mapping that is made again resumes at its committed offsets. */
export function groupIdOf({ groupPrefix }: MappingSettings, topic: string): string {
  return groupPrefix + (groupPrefix.length + topic.length > MAX_GROUP_ID_LENGTH ? contentId(topic) : topic);
}

/** Where the pollers run and what they connect to. A mapping has to be made again to change this. */
export function connectionOf({
  clusterArn,
  bootstrapServers = [],
  access,
}: Pick<MappingSettings, 'clusterArn' | 'bootstrapServers' | 'access'>): string[] {
  const network = access.filter(isNetworkAccess).map(({ uri }) => uri);
  return [...(clusterArn ? [clusterArn] : bootstrapServers), ...network];
}

export function isNetworkAccess({ type }: { readonly type: string }): boolean {
  return type.startsWith('VPC_');
}
