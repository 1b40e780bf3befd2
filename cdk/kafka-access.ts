import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import {
  SourceAccessConfigurationType as Access,
  type EventSourceMappingOptions,
  type SourceAccessConfiguration,
} from 'aws-cdk-lib/aws-lambda';
import type { KafkaSettings } from './environment.ts';

/** CDK's own Kafka sources lack mTLS on MSK and grant nothing for IAM sign-in, so both are spelled out here. */

const SECRET_TYPES: Readonly<Record<string, Access>> = {
  plain: Access.BASIC_AUTH,
  'scram-256': Access.SASL_SCRAM_256_AUTH,
  'scram-512': Access.SASL_SCRAM_512_AUTH,
  mtls: Access.CLIENT_CERTIFICATE_TLS_AUTH,
};

/** EC2 does not let these be narrowed to particular resources. */
export const NETWORK_ACTIONS: readonly string[] = [
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSecurityGroups',
  'ec2:DescribeSubnets',
  'ec2:DescribeVpcs',
];

/** The part of a mapping that says where the cluster is and how to sign in. */
export function clusterOptions(kafka: KafkaSettings): Partial<EventSourceMappingOptions> {
  const access: SourceAccessConfiguration[] = [];
  const secretType = SECRET_TYPES[kafka.authentication];
  if (secretType && kafka.secretArn) access.push({ type: secretType, uri: kafka.secretArn });
  if (kafka.type === 'msk') {
    // CloudFormation refuses an empty list.
    return {
      eventSourceArn: kafka.clusterArn,
      sourceAccessConfigurations: access.length > 0 ? access : undefined,
    };
  }

  if (kafka.rootCertificateArn)
    access.push({ type: Access.SERVER_ROOT_CA_CERTIFICATE, uri: kafka.rootCertificateArn });
  for (const id of kafka.network?.subnetIds ?? [])
    access.push({ type: Access.VPC_SUBNET, uri: `subnet:${id}` });
  for (const id of kafka.network?.securityGroupIds ?? []) {
    access.push({ type: Access.VPC_SECURITY_GROUP, uri: `security_group:${id}` });
  }
  return { kafkaBootstrapServers: kafka.bootstrapServers, sourceAccessConfigurations: access };
}

/** What Lambda's pollers need. They act with the function's role. */
export function pollerStatements(
  kafka: KafkaSettings,
  topics: readonly string[],
  groupIds: readonly string[],
): PolicyStatement[] {
  const secrets = [kafka.secretArn, kafka.type === 'msk' ? undefined : kafka.rootCertificateArn].flatMap(
    (arn) => arn ?? [],
  );
  const grants: [actions: readonly string[], resources: readonly string[]][] = [
    [['secretsmanager:GetSecretValue'], secrets],
    [NETWORK_ACTIONS, kafka.type === 'msk' || kafka.network ? ['*'] : []],
  ];
  if (kafka.type === 'msk') {
    grants.push([
      ['kafka:DescribeCluster', 'kafka:DescribeClusterV2', 'kafka:GetBootstrapBrokers'],
      [kafka.clusterArn],
    ]);
  }
  if (kafka.type === 'msk' && kafka.authentication === 'iam') {
    const within = (kind: string, names: readonly string[]): string[] =>
      names.map((name) => `${kafka.clusterArn.replace(':cluster/', `:${kind}/`)}/${name}`);
    grants.push(
      [['kafka-cluster:Connect', 'kafka-cluster:DescribeClusterDynamicConfiguration'], [kafka.clusterArn]],
      [['kafka-cluster:DescribeTopic', 'kafka-cluster:ReadData'], within('topic', topics)],
      [['kafka-cluster:DescribeGroup', 'kafka-cluster:AlterGroup'], within('group', groupIds)],
    );
  }
  return grants
    .filter(([, resources]) => resources.length > 0)
    .map(([actions, resources]) => new PolicyStatement({ actions: [...actions], resources: [...resources] }));
}
