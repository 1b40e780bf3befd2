import { Tags } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { ORIGIN_HEADER } from '../../shared/core/environment.ts';
import { functionOf, propertiesOf, resourcesOf, stackOf, templateOf } from '../support/cdk.ts';
import { isAllowed, statementsOf } from './policies.ts';
import { resolveTemplate } from './resolve.ts';

/** What a first deployment, a later one and the last one need of the template. */

const [dev, prod] = ['dev', 'prod'].map(readEnvironment);
const [cluster, company] = ['new-cluster', 'company'].map((name) =>
  readEnvironment(`examples/environments/${name}.yaml`),
);
const resolved = (environment) => resolveTemplate(templateOf(environment));
const typesIn = (resources) => [...new Set(Object.values(resources).map(({ Type }) => Type))].sort();
const variablesOf = (template, description) =>
  functionOf(template, description).Properties.Environment.Variables;

describe('what holds data', () => {
  const kept = { ...cluster, retainData: true, stores: { viewState: {} } };
  const protections = (stack) => [
    stack.terminationProtection,
    ...[
      ...JSON.stringify(Template.fromStack(stack).toJSON()).matchAll(/"DeletionProtection\w*":"?(\w+)/g),
    ].map(([, value]) => ['true', 'ACTIVE'].includes(value)),
  ];

  it('is protected only once that is asked for, so that a failed first deployment can roll back', () => {
    expect(protections(stackOf(kept))).toEqual([false, false, false, false]);
    expect(protections(stackOf({ ...kept, protect: true }))).toEqual([true, true, true, true]);
  });

  it('goes with a rollback of its creation, and otherwise stays with the network that it is in', () => {
    const { Resources } = resolved(kept);
    const staying = Object.entries(Resources).filter(([, { DeletionPolicy }]) =>
      DeletionPolicy?.startsWith('Retain'),
    );
    expect(new Set(staying.map(([, own]) => own.DeletionPolicy))).toEqual(new Set(['RetainExceptOnCreate']));
    const text = JSON.stringify(staying.map(([, { Properties }]) => Properties));
    const used = Object.keys(Resources).filter((id) => text.includes(`"${id}"`) || text.includes(`"${id}.`));
    expect(typesIn(used.map((id) => Resources[id]))).toEqual(
      expect.arrayContaining(['AWS::EC2::VPC', 'AWS::EC2::Subnet']),
    );
    expect(used.filter((id) => !Resources[id].DeletionPolicy?.startsWith('Retain'))).toEqual([]);
    expect(typesIn(staying.map(([, own]) => own))).not.toContain('AWS::EC2::NatGateway');
  });
});

it("an app's tags reach a new cluster neither directly nor through its stack, since they would replace it", () => {
  const tagsOf = (kafka) => {
    const stack = stackOf({ ...cluster, kafka });
    for (const [key, value] of [
      ['team', 'data'],
      ['cost.centre', '8'],
    ])
      Tags.of(stack.node.root).add(key, value);
    const { template, tags } = stack.node.root.synth().getStackArtifact(stack.artifactId);
    expect(propertiesOf(template, 'AWS::S3::Bucket')[0].Tags).toContainEqual({ Key: 'team', Value: 'data' });
    return [propertiesOf(template, 'AWS::MSK::ServerlessCluster')[0].Tags, tags];
  };
  const own = { 'cost.centre': '7' };
  expect(tagsOf(cluster.kafka)).toEqual([undefined, {}]);
  expect(tagsOf({ ...cluster.kafka, tags: own })).toEqual([own, own]);
});

it('the sign-in can go without a domain for one deployment, and keeps its users', () => {
  const [before, between] = [dev, { ...dev, signIn: { hasDomain: false } }].map(templateOf);
  const gone = Object.keys(before.Resources).filter((id) => !between.Resources[id]);
  expect(typesIn(gone.map((id) => before.Resources[id]))).toEqual(['AWS::Cognito::UserPoolDomain']);
});

it('the smallest environment has nothing that is billed by the hour', () => {
  expect(
    typesIn(templateOf(dev).Resources).filter((type) => /EC2|MSK|RDS|EventSourceMapping|Custom/.test(type)),
  ).toEqual([]);
});

it('a Stream without a secret may sign in to MSK with IAM, as Lambda will if it can', () => {
  const statements = statementsOf(
    resolved({ ...prod, kafka: { ...prod.kafka, authentication: 'none' } }),
    'Wormhole Stream',
  );
  expect(isAllowed(statements, { action: 'kafka-cluster:Connect', resource: prod.kafka.clusterArn })).toBe(
    true,
  );
  expect(isAllowed(statements, { action: 'kafka:GetBootstrapBrokers', resource: '*' })).toBe(true);
});

describe("a company's environment", () => {
  it("passes cdk-nag's rules", () => {
    expect(new AwsSolutionsChecks().validateScope(stackOf(company)).violations).toEqual([]);
  });

  it('adds only the endpoints that the VPC lacks, for its functions alone', () => {
    const template = resolved(company);
    const endpoints = propertiesOf(template, 'AWS::EC2::VPCEndpoint');
    expect(
      endpoints.map(({ ServiceName, PrivateDnsEnabled }) => [
        ServiceName.split('.').at(-1),
        PrivateDnsEnabled,
      ]),
    ).toEqual(
      ['lambda', 'monitoring', 'scheduler', 'secretsmanager', 'states'].map((service) => [service, false]),
    );
    expect(
      Object.keys(variablesOf(template, 'Wormhole API')).filter((name) =>
        name.startsWith('AWS_ENDPOINT_URL_'),
      ),
    ).toHaveLength(5);
    expect(propertiesOf(template, 'AWS::EC2::SecurityGroup')).toMatchObject([
      { SecurityGroupIngress: [{ SourceSecurityGroupId: company.network.securityGroupIds[0] }] },
    ]);
  });

  it('encrypts with its own key, which every role that touches the data may use', () => {
    const template = resolved(company);
    for (const type of ['AWS::DynamoDB::Table', 'AWS::S3::Bucket'])
      expect(JSON.stringify(propertiesOf(template, type))).toContain(company.keyArn);
    const users = propertiesOf(template, 'AWS::IAM::Policy')
      .map(({ PolicyDocument }) => PolicyDocument.Statement)
      .filter((statements) => /"(s3|dynamodb):/.test(JSON.stringify(statements)));
    const call = { action: 'kms:GenerateDataKey', resource: company.keyArn };
    expect(users).toHaveLength(6);
    for (const statements of users) {
      expect(
        isAllowed(statements, { ...call, context: { 'kms:ViaService': 's3.us-east-1.amazonaws.com' } }),
      ).toBe(true);
      expect(isAllowed(statements, call)).toBe(false);
    }
  });

  it('has its API behind the firewall', () => {
    const template = resolved(company);
    const [{ DistributionConfig }] = propertiesOf(template, 'AWS::CloudFront::Distribution');
    const HeaderValue = variablesOf(template, 'Wormhole API').WORMHOLE_ORIGIN_SECRET;
    expect(HeaderValue).toContain('{{resolve:secretsmanager:');
    expect(DistributionConfig).toMatchObject({
      WebACLId: company.webAclArn,
      Origins: [{ OriginCustomHeaders: [{ HeaderName: ORIGIN_HEADER, HeaderValue }] }],
    });
    expect(template.Outputs.ApiUrl).toEqual(template.Outputs.ConsoleUrl);
  });

  it('has provisioned pollers on the mappings of the stack and of the reconciler', () => {
    const template = resolved(company);
    expect(propertiesOf(template, 'AWS::Lambda::EventSourceMapping')).toMatchObject([
      { ProvisionedPollerConfig: { MinimumPollers: 1, MaximumPollers: 10, PollerGroupName: 'wormhole' } },
    ]);
    expect(
      JSON.parse(resourcesOf(template, 'Custom::WormholeStream')[0].Properties.settings).pollers,
    ).toEqual(company.streams[0].pollers);
  });
});
