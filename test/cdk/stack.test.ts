import { App } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { expect, it } from 'vitest';
import { environmentSchema, readEnvironment } from '../../cdk/environment.ts';
import { WormholeStack } from '../../cdk/wormhole-stack.ts';
import { packagePath } from '../../shared/package-path.ts';
import { resourcesOf } from '../support/cdk.ts';
import { temporaryFolder } from '../support/objects.ts';

const CLUSTER = 'arn:aws:kafka:us-east-1:111122223333:cluster/main/abc-1';
const SECRET = 'arn:aws:secretsmanager:us-east-1:111122223333:secret:kafka-AbCdEf';

const templateOf = (environment) =>
  Template.fromStack(new WormholeStack(new App({ outdir: temporaryFolder() }), 'Test', environment)).toJSON();
const propertiesOf = (template, type) => resourcesOf(template, type).map(({ Properties }) => Properties);
const statementsOf = (template) =>
  propertiesOf(template, 'AWS::IAM::Policy').flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

it('makes one function per Stream and one mapping per topic, which retries without end', () => {
  const streams = [
    { name: 'main', topics: ['shop.orders', 'shop-orders'] },
    { name: 'bulk', topics: ['shop.orders'], memoryMb: 2048 },
  ];
  const kafka = { type: 'msk', clusterArn: CLUSTER, authentication: 'iam' };
  const template = templateOf(environmentSchema.parse({ name: 'prod', kafka, streams }));

  expect(propertiesOf(template, 'AWS::Lambda::Function')).toMatchObject([
    { Runtime: 'nodejs24.x', Architectures: ['arm64'], MemorySize: 1024 },
    { MemorySize: 2048 },
    { Description: 'Wormhole recovery' },
    { Description: 'Wormhole Jobs' },
  ]);
  const mappings = propertiesOf(template, 'AWS::Lambda::EventSourceMapping');
  expect(mappings.map((mapping) => mapping.AmazonManagedKafkaEventSourceConfig.ConsumerGroupId)).toEqual([
    'wormhole.prod.main.shop.orders',
    'wormhole.prod.main.shop-orders',
    'wormhole.prod.bulk.shop.orders',
  ]);
  for (const mapping of mappings) {
    expect(mapping).toMatchObject({ EventSourceArn: CLUSTER, StartingPosition: 'TRIM_HORIZON' });
    expect(Object.keys(mapping).join()).not.toMatch(/Destination|Retry|Provisioned/);
  }
  expect(statementsOf(template)).toContainEqual({
    Effect: 'Allow',
    Action: ['kafka-cluster:DescribeTopic', 'kafka-cluster:ReadData'],
    Resource: 'arn:aws:kafka:us-east-1:111122223333:topic/main/abc-1/shop.orders',
  });
  for (const type of ['AWS::DynamoDB::Table', 'AWS::S3::Bucket']) {
    expect(resourcesOf(template, type)).toMatchObject([{ DeletionPolicy: 'Retain' }]);
  }
});

it("wires the deployment guide's self-managed cluster", () => {
  const template = templateOf(readEnvironment(packagePath('examples/environments/self-managed.yaml')));
  const [mapping] = propertiesOf(template, 'AWS::Lambda::EventSourceMapping');

  expect(mapping.SelfManagedEventSource.Endpoints.KafkaBootstrapServers).toHaveLength(2);
  expect(mapping.SelfManagedKafkaEventSourceConfig).toEqual({
    ConsumerGroupId: 'wormhole.staging.main.shop',
  });
  expect(mapping.SourceAccessConfigurations.map(({ Type }) => Type)).toEqual([
    'SASL_SCRAM_512_AUTH',
    'VPC_SUBNET',
    'VPC_SECURITY_GROUP',
  ]);
  expect(statementsOf(template)).toContainEqual({
    Effect: 'Allow',
    Action: 'secretsmanager:GetSecretValue',
    Resource: SECRET,
  });
  expect(propertiesOf(template, 'AWS::Lambda::Function')[0].VpcConfig.SubnetIds).toHaveLength(1);
});

it('gives a Stream its failure destination, and the backup its retention', () => {
  const streams = [{ name: 'main', topics: ['shop'], failureDestination: true }];
  const template = templateOf(
    environmentSchema.parse({ ...readEnvironment('dev'), streams, backupRetentionDays: 90 }),
  );

  const [{ DestinationConfig }] = propertiesOf(template, 'AWS::Lambda::EventSourceMapping');
  const [bucketId] = DestinationConfig.OnFailure.Destination['Fn::GetAtt'];
  expect(template.Resources[bucketId].Properties.LifecycleConfiguration.Rules).toContainEqual({
    Prefix: 'backup/',
    ExpirationInDays: 90,
    Status: 'Enabled',
  });
  for (const { Environment } of propertiesOf(template, 'AWS::Lambda::Function'))
    expect(Environment.Variables.WORMHOLE_DESTINATION_STREAMS).toBe('main');
});

it.each([
  [{ kafka: { type: 'msk', clusterArn: CLUSTER, authentication: 'mtls' } }, 'Give a secret'],
  [{ streams: [{ name: 'main', topics: [], timeoutSeconds: 900 }] }, '840'],
  [{ streams: [{ name: 'main', topics: [], memory: 512 }] }, 'Did you mean \\"memoryMb\\"'],
])('refuses the environment %j', (change, message) => {
  expect(() => environmentSchema.parse({ ...readEnvironment('dev'), ...change })).toThrow(message);
});
