import { execSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CloudFormationClient, paginateListStackResources } from '@aws-sdk/client-cloudformation';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { ListBucketsCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { kafkaClient, startKafka, withAdmin } from '../services/kafka-broker.ts';
import { waitUntil } from '../services/servers.ts';
import { save, wormhole } from '../support/cli.ts';
import { timed } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { BACKUP } from '../support/platform.ts';
import { flowInto } from '../support/stream.ts';
import { PASSWORD, startSink } from './deployed.ts';
import { ACCOUNT, addAdmin, callCognito, signIn, startEmulator } from './emulator.ts';
import { poll, startRuntime } from './runtime-interface.ts';

const FIRST_RELEASE = '722ea58';
const STATEFUL =
  /::(Table|Bucket|UserPool|UserPoolClient|UserPoolDomain|StateMachine|ScheduleGroup|LogGroup|Api)$/;

const folder = mkdtempSync(join(tmpdir(), 'wormhole-emulator-'));
let aws = null;

beforeAll(async () => {
  aws = await startEmulator(folder);
  await expect(aws.run(process.execPath, ['dist/cli/main.js', 'doctor', 'dev'])).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining('npx cdk bootstrap'),
  });
  await aws.cdk(['bootstrap', `aws://${ACCOUNT}/us-east-1`, '--app', '']);
});

afterAll(async () => {
  await aws.stop();
  rmSync(folder, { recursive: true, force: true });
});

/** Recent, so that a schedule's window has it. */
const order = (id, padding = 0) =>
  timed([id, new Date(Date.now() - 120_000).toISOString()]) + ' '.repeat(padding);

async function deploy(environment, checkout?) {
  const [file, outputs] = [save(folder, 'environment.yaml', environment), join(folder, 'outputs.json')];
  await aws.cdk(
    ['deploy', '-c', `env=${file}`, '--require-approval', 'never', '--outputs-file', outputs],
    checkout,
  );
  return { file, ...JSON.parse(readFileSync(outputs, 'utf8'))[`Wormhole-${environment.name}`] };
}

/** The command line, signed in as the environment's first admin, with a manifest applied. */
async function openShop(outputs, sink, more = {}) {
  await addAdmin(aws.endpoint, outputs);
  const env = { ...aws.env, ...(await signIn(aws.endpoint, outputs)) };
  async function command(...flags) {
    const { status, stdout, stderr } = await wormhole([...flags, '--json'], { env });
    expect(status, `${flags.join(' ')}: ${stderr}${stdout}`).toBe(0);
    return JSON.parse(stdout);
  }
  await command('api', 'PUT', '/secrets/dw', '--body', JSON.stringify({ password: PASSWORD }));
  const manifest = {
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url: sink.url, password: { secret: 'dw' } }],
    flows: [flowInto('orders'), BACKUP],
  };
  const apply = (extra) => command('apply', save(folder, 'wormhole.yaml', { ...manifest, ...extra }));
  await apply(more);
  const ids = async () => (await sink.query('select id from orders order by id')).flat();
  return { env, command, apply, ids };
}

async function statefulResources(StackName) {
  const client = new CloudFormationClient({ endpoint: aws.endpoint });
  const found = [];
  for await (const page of paginateListStackResources({ client }, { StackName }))
    found.push(...page.StackResourceSummaries);
  return found
    .filter(({ ResourceType }) => STATEFUL.test(ResourceType))
    .map((own) => `${own.LogicalResourceId} ${own.PhysicalResourceId}`)
    .sort();
}

/** The bundle that was last deployed, with the variables that the stack gave it. */
async function startStream(name) {
  const request = new GetFunctionConfigurationCommand({ FunctionName: `wormhole_${name}_main` });
  const { Environment } = await new LambdaClient({ endpoint: aws.endpoint }).send(request);
  const { NODE_EXTRA_CA_CERTS: _, ...variables } = Environment.Variables;
  return startRuntime(join(folder, 'cdk.out/bundles', name, 'stream'), { ...aws.env, ...variables });
}

it('the smoke command deploys, sends its canary and destroys', async () => {
  const { stdout } = await aws.run(packagePath('node_modules/.bin/tsx'), [
    'test/smoke.ts',
    '--no-notices',
    '--no-lookups',
  ]);
  expect(stdout).toMatch(/ok +canary on main.*was deployed, took a row, and has been destroyed/s);
});

it('the smallest environment lands a file, and runs a scheduled Job', async () => {
  const [outputs, sink] = await Promise.all([deploy(readEnvironment('dev')), startSink()]);
  const { env, command, apply, ids } = await openShop(outputs, sink);
  const file = save(folder, 'orders.jsonl', [order(1), order(2)].join('\n'));

  expect(await wormhole(['send', file], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('grants.send'),
  });
  expect(await command('send', file, '--grant')).toMatchObject({
    sent: 2,
    flows: { orders: { written: 2 } },
  });
  expect(await ids()).toEqual(['1', '2']);
  expect((await command('status')).flows.map(({ health }) => health)).toEqual(['healthy', 'healthy']);
  const { findings } = await command('doctor', outputs.file, '--sink', 'postgresql.dw.postgres.canary');
  expect(findings.filter(({ state }) => state !== 'ok')).toEqual([]);
  expect(await sink.query('select stream from canary')).toEqual([['main']]);

  const edited = save(folder, 'edited.yaml', { ...readEnvironment('dev'), flowMetrics: false });
  expect((await command('doctor', edited)).findings).toContainEqual(
    expect.objectContaining({ check: 'stack', state: 'warning' }),
  );
  expect(await wormhole(['doctor', 'dev', '--stack', 'CDKToolkit'], { env })).toMatchObject({ status: 1 });

  await sink.query('truncate orders');
  await apply({
    jobs: [
      { name: 'redo', flow: 'orders', schedule: { expression: 'cron(* * * * ? *)', window: 'last 1 hour' } },
    ],
  });
  const isDone = async () =>
    (await command('api', 'GET', '/projects/shop/runs')).items.some(({ state }) => state === 'done');
  await waitUntil('the schedule has run the Job', isDone, 150_000);
  expect(await ids()).toEqual(['1', '2']);
  await apply({ jobs: [] });
});

async function dataHolders() {
  const { endpoint } = aws;
  const { TableNames } = await new DynamoDBClient({ endpoint }).send(new ListTablesCommand({}));
  const { Buckets } = await new S3Client({ endpoint, forcePathStyle: true }).send(new ListBucketsCommand({}));
  const { UserPools } = await callCognito(endpoint, 'ListUserPools', { MaxResults: 60 });
  return [...TableNames, ...Buckets.map(({ Name }) => Name), ...UserPools.map(({ Id }) => Id)].sort();
}

it('a failed first deployment leaves nothing and can be run again, and the sign-in domain can change', async () => {
  const { UserPool } = await callCognito(aws.endpoint, 'CreateUserPool', { PoolName: 'neighbour' });
  await callCognito(aws.endpoint, 'CreateUserPoolDomain', { UserPoolId: UserPool.Id, Domain: 'taken' });
  const kept = (signIn) => ({ ...readEnvironment('dev'), name: 'kept', retainData: true, signIn });
  const before = await dataHolders();

  await expect(deploy(kept({ domainPrefix: 'taken' }))).rejects.toThrow('ROLLBACK_COMPLETE');
  expect(await dataHolders()).toEqual(before);
  const first = await deploy(kept({ domainPrefix: 'first' }));
  const made = await dataHolders();
  expect(made).toHaveLength(before.length + 3);
  await addAdmin(aws.endpoint, first);

  await deploy(kept({ hasDomain: false }));
  const second = await deploy(kept({ domainPrefix: 'second' }));
  expect(second.SignInUrl).toContain('//second.');
  expect(await dataHolders()).toEqual(made);
  const env = { ...aws.env, ...(await signIn(aws.endpoint, second)) };
  expect(await wormhole(['api', 'GET', '/projects'], { env })).toMatchObject({ status: 0 });
});

it('an environment of the first release is upgraded in place, and reads on from Kafka', async () => {
  const checkout = temporaryFolder();
  execSync(`git archive ${FIRST_RELEASE} | tar --extract --directory "$TARGET"`, {
    env: { ...process.env, TARGET: checkout },
  });
  symlinkSync(packagePath('node_modules'), join(checkout, 'node_modules'));
  const [kafka, sink] = await Promise.all([startKafka(), startSink()]);
  onTestFinished(() => kafka.stop());
  const network = { subnetIds: ['subnet-1'], securityGroupIds: ['sg-1'] };
  const environment = {
    name: 'old',
    kafka: { type: 'self-managed', bootstrapServers: [kafka.brokers], authentication: 'none', network },
    streams: [{ name: 'main', topics: ['shop'] }],
  };
  await withAdmin(kafka.brokers, (admin) =>
    admin.createTopics({ topics: [{ topic: 'shop', numPartitions: 1 }] }),
  );
  const producer = kafkaClient(kafka.brokers).producer();
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  async function land(...values) {
    const stream = await startStream('old');
    const [before, messages] = [await ids().catch(() => []), values.map((value) => ({ value }))];
    await producer.send({ topic: 'shop', messages });
    const stop = await poll(kafka.brokers, 'wormhole.old.main.shop', 'shop', stream.invoke, 10_000);
    await waitUntil('a row has landed', async () => (await ids()).length > before.length);
    await stop();
    return stream.log;
  }

  const { command, ids } = await openShop(await deploy(environment, checkout), sink);
  await land(order(1), '{"op":');
  const before = await statefulResources('Wormhole-old');
  await deploy({ ...environment, protect: true });

  expect(before.length).toBeGreaterThan(10);
  expect(await statefulResources('Wormhole-old')).toEqual(before);
  expect(await land(order(2))).not.toContain('SkippedOffsets');
  expect(await land(order(3, 20_000), order(4))).toContain('"SkippedOffsets":1');
  expect(await ids()).toEqual(['1', '2', '4']);
  expect(await command('api', 'GET', '/projects/shop/flows/orders/status')).toMatchObject({
    counts: { written: 3, deadLettered: 1 },
    cautions: [{ code: 'SKIPPED_OFFSETS' }],
  });
});
