import { Annotations, AspectPriority, Aspects, Fn, Stack } from 'aws-cdk-lib';
import { CfnServerlessCluster } from 'aws-cdk-lib/aws-msk';
import type { Construct } from 'constructs';
import type { Environment } from './environment.ts';
import type { Network } from './network.ts';
import { removalPolicyOf } from './retention.ts';
import type { ExistingCluster } from './settings/kafka.ts';

/** The environment's Kafka cluster. A new one is created here, and from then on treated as any MSK cluster. */
export function clusterOf(
  scope: Construct,
  environment: Environment,
  network: Network,
): ExistingCluster | undefined {
  const { name, kafka } = environment;
  if (kafka.type === 'none') return undefined;
  if (kafka.type !== 'msk-serverless') return kafka;
  const { subnetIds = [], securityGroupIds } = network.placement ?? {};
  const cluster = new CfnServerlessCluster(scope, 'Cluster', {
    clusterName: `wormhole-${name}`,
    clientAuthentication: { sasl: { iam: { enabled: true } } },
    vpcConfigs: [{ subnetIds, securityGroups: securityGroupIds }],
  });
  cluster.applyRemovalPolicy(removalPolicyOf(environment));
  // A changed tag replaces the cluster, so those that an app gives to all its resources must not reach it.
  cluster.tags.renderTags = () => kafka.tags;
  fixStackTags(Stack.of(scope), kafka.tags ?? {});
  return { type: 'msk', clusterArn: cluster.attrArn, authentication: 'iam' };
}

/** CloudFormation passes a stack's own tags on to each of its resources, so the stack keeps only the cluster's. */
function fixStackTags(stack: Stack, wanted: Readonly<Record<string, string>>): void {
  const visit = (node: Construct): void => {
    if (node !== stack) return;
    for (const [key, value] of Object.entries(stack.tags.tagValues())) {
      if (wanted[key] === value) continue;
      if (Object.hasOwn(wanted, key)) stack.tags.setTag(key, wanted[key] as string, Number.MAX_SAFE_INTEGER);
      else stack.tags.removeTag(key, Number.MAX_SAFE_INTEGER);
      Annotations.of(stack).addWarningV2(
        `wormhole:stack-tag-${key}`,
        `The tag "${key}" is not as in kafka.tags, so the Kafka cluster and the stack itself do not get it: it would replace the cluster. Tags.of() still tags the other resources.`,
      );
    }
  };
  Aspects.of(stack).add({ visit }, { priority: AspectPriority.READONLY });
}

/** The ARN of an MSK cluster's topic or consumer group. The cluster's own may be known only at deployment. */
export function arnInCluster(clusterArn: string, kind: 'topic' | 'group', name: string): string {
  return `${Fn.join(`:${kind}/`, Fn.split(':cluster/', clusterArn, 2))}/${name}`;
}
