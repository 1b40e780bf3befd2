import { CreateScheduleGroupCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { CreateStateMachineCommand, DeleteStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import pLimit from 'p-limit';
import { expect, inject, it, onTestFinished } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { ROUTES } from '../../shared/api/routes/index.ts';
import { ADMIN_GROUP, API_SCOPE } from '../../shared/api/sign-in.ts';
import { API_VARIABLES } from '../../shared/core/environment.ts';
import { newProgress } from '../../shared/runners/rows/erasure-state.ts';
import { RESOURCE_TYPES } from '../../shared/runners/topics/deployment-events.ts';
import { ErasureLog } from '../../shared/storage/erasure-log.ts';
import { writeMappingStates } from '../../shared/storage/mapping-states.ts';
import { openCluster } from '../services/kafka.ts';
import { withAdmin } from '../services/kafka-broker.ts';
import { functionOf } from '../support/cdk.ts';
import { uniqueName } from '../support/database.ts';
import { keepVersions, keysUnder } from '../support/objects.ts';
import { BACKUP } from '../support/platform.ts';
import { flowInto } from '../support/stream.ts';
import { startCloudFormation } from '../topics/lambda-stand-in.ts';
import { BROKERS } from './aws-recorder.ts';
import { deployOn, PASSWORD, startAws, startSink } from './deployed.ts';
import { actionsIn, statementsOf } from './policies.ts';
import { tourConfiguration, tourReports, tourRows } from './route-tour.ts';
import { poll } from './runtime-interface.ts';

const CLAIMS = {
  token_use: 'access',
  scope: API_SCOPE.full,
  username: 'ada',
  'cognito:groups': `[${ADMIN_GROUP}]`,
};

const VIEW = {
  name: 'total',
  kind: 'view',
  inputs: { orders: { source: BACKUP.source, keys: ['id'] } },
  sql: 'select 1 as id, count(*) as orders from orders',
  sink: { namespace: 'postgresql.dw.postgres.total', keys: ['id'], createTable: true },
};

function gatewayEvent(method, path, body, version?) {
  return {
    version: '2.0',
    routeKey: 'ANY /api/{proxy+}',
    rawPath: `/api${path}`,
    rawQueryString: '',
    headers: { host: 'localhost', 'content-type': 'application/json', 'if-match': version?.toString() },
    requestContext: { domainName: 'localhost', http: { method }, authorizer: { jwt: { claims: CLAIMS } } },
    body: body && JSON.stringify(body),
    isBase64Encoded: false,
  };
}

/** The schedule group, and a state machine that does nothing, under the names that the API was given. */
async function createJobResources(endpoint, variables) {
  const group = new CreateScheduleGroupCommand({ Name: variables[API_VARIABLES.scheduleGroup] });
  await new SchedulerClient({ endpoint }).send(group);
  await createStateMachine(endpoint, variables);
}

async function createStateMachine(endpoint, variables) {
  const machine = new CreateStateMachineCommand({
    name: variables[API_VARIABLES.stateMachineArn].split(':').pop(),
    roleArn: variables[API_VARIABLES.schedulerRoleArn],
    definition: JSON.stringify({ StartAt: 'End', States: { End: { Type: 'Succeed' } } }),
  });
  await new SFNClient({ endpoint }).send(machine);
}

function callerOf(api, called = []) {
  return async (method, path, request?, version?, statuses = [200, 201, 202]) => {
    const { statusCode, body } = await api.invoke(gatewayEvent(method, path, request, version));
    expect(statuses, `${method} ${path}: ${body}`).toContain(statusCode);
    called.push(`${method} ${path}`);
    return JSON.parse(body);
  };
}

it('every route of the API stays within its role, and they use all of it', { timeout: 300_000 }, async () => {
  const [aws, sink, table] = await Promise.all([startAws(), startSink(), startLocalTable()]);
  onTestFinished(() => table.close());
  const { template, open } = await deployOn(aws, table, {
    ...readEnvironment('dev'),
    streams: [{ name: 'main' }, { name: 'second' }],
  });
  const variables = functionOf(template, 'Wormhole API').Properties.Environment.Variables;
  await createJobResources(aws.moto, variables);
  const [api, stream] = await Promise.all(
    ['Wormhole API', 'Wormhole Stream'].map((own) => open(own, { isWarm: true })),
  );
  aws.lambda.run = (name, event) => (name.startsWith('wormhole_dev_') ? stream.invoke(event) : {});
  const called = [];
  const call = callerOf(api, called);
  /** moto cannot start a state machine a second time. */
  async function renewStateMachine() {
    const stateMachineArn = variables[API_VARIABLES.stateMachineArn];
    await new SFNClient({ endpoint: aws.moto }).send(new DeleteStateMachineCommand({ stateMachineArn }));
    await createStateMachine(aws.moto, variables);
  }
  const apply = (schedule, views = []) =>
    call('POST', '/apply', {
      project: 'shop',
      instances: [{ system: 'postgresql', name: 'dw', url: sink.url, password: { secret: 'dw' } }],
      flows: [flowInto('orders'), BACKUP, ...views],
      jobs: [{ name: 'redo', flow: 'orders', schedule }],
    });

  await call('PUT', '/secrets/dw', { password: PASSWORD });
  await apply({ expression: 'rate(1 day)', window: 'yesterday' });
  await apply({ expression: 'rate(2 days)', window: 'yesterday' });
  await apply(undefined);
  await tourConfiguration(call, inject('kafka').brokers);
  await tourRows(call);
  expect(await sink.query('select id from orders')).toEqual([['1']]);
  await tourReports(call);
  const { runId } = await call('POST', '/projects/shop/jobs/redo/run');
  const run = `/projects/shop/runs/${runId}`;
  await call('POST', `${run}/stop`);
  await call('GET', run);
  await renewStateMachine();
  await call('POST', `${run}/resume`, undefined, undefined, [200, 202, 409]);
  await call('POST', `${run}/stop`);
  await api.invoke({ upkeep: true });

  const subject = { source: BACKUP.source };
  expect(
    (await call('POST', '/projects/shop/trace', { ...subject, key: { id: '1' } })).story.changes,
  ).toHaveLength(1);
  await keepVersions(aws.bucket);
  const erase = () =>
    call('POST', '/projects/shop/erasures', { ...subject, keys: [{ id: '1' }], confirm: true });
  expect(await erase()).toMatchObject({ state: 'waiting' });
  // Instead of waiting for a quarter of an hour.
  await new ErasureLog(aws.bucket.objects, 'shop').putProgress(1, { ...newProgress(0), stage: 'runs' });
  while ((await erase()).state !== 'done');
  expect(await sink.query('select id from orders')).toEqual([]);

  // Saving a view starts the run of its history.
  await renewStateMachine();
  await apply(undefined, [VIEW]);
  expect(await keysUnder(aws.bucket.objects, 'table-state/shop/histories/')).toHaveLength(1);
  expect(await call('GET', '/projects/shop/flows/total/error-rows')).toEqual({ items: [] });
  for (const part of ['plan', 'answer']) await call('GET', `/projects/shop/flows/total/${part}`);
  const isCalled = ({ method, path }) =>
    called.some((own) => new RegExp(`^${method} ${path.replace(/:\w+/g, '[^/]+')}$`).test(own));
  expect(ROUTES.filter((route) => !isCalled(route)).map(({ method, path }) => `${method} ${path}`)).toEqual(
    [],
  );

  // Lambda itself writes the logs.
  const unused = actionsIn(statementsOf(template, 'Wormhole API')).filter(
    (action) => !action.startsWith('logs:') && !api.actions().includes(action),
  );
  expect(unused).toEqual([]);
});

async function deployBesideKafka(environment) {
  const [aws, table] = [await startAws(), await startLocalTable()];
  onTestFinished(() => table.close());
  const { open } = await deployOn(aws, table, readEnvironment(environment));
  return { open, aws, table, brokers: inject('kafka').brokers, topic: uniqueName() };
}

it("a cluster of the stack's own gets its topics, and what is sent", { timeout: 120_000 }, async () => {
  const { open, brokers, topic } = await deployBesideKafka('examples/environments/new-cluster.yaml');
  const askReconciler = await startCloudFormation((await open('Wormhole reconciler')).invoke);
  expect(
    await askReconciler('Create', RESOURCE_TYPES.brokers, 'Brokers', { clusterArn: 'arn' }),
  ).toMatchObject({ Data: { brokers: BROKERS } });

  const api = await open('Wormhole API', { isWarm: true, variables: { [API_VARIABLES.brokers]: brokers } });
  const askApi = await startCloudFormation(api.invoke);
  for (const [step, partitions] of [
    ['Create', '3'],
    ['Update', '5'],
    ['Delete', '5'],
  ])
    expect(
      await askApi(step, RESOURCE_TYPES.topics, 'Topics', { topics: [topic], partitions }),
    ).toMatchObject({ Status: 'SUCCESS' });
  expect(await withAdmin(brokers, (admin) => admin.fetchTopicOffsets(topic))).toHaveLength(3);

  const call = callerOf(api);
  await call('POST', '/projects', { name: 'shop', grants: { send: [topic] } });
  await call('POST', '/projects/shop/members', { name: CLAIMS.username });
  await call('POST', '/projects/shop/messages', {
    topic,
    messages: ['1', '2', '3', { key: 'gone', value: null }],
  });
  const cluster = await openCluster(brokers);
  onTestFinished(() => cluster.close());
  const records = await cluster.records(topic);
  expect(records.filter(({ key }) => !key).map(({ value }) => String(value))).toEqual(['1', '2', '3']);
  expect(records.filter(({ key }) => key).map(({ key, value }) => [String(key), value])).toEqual([
    ['gone', null],
  ]);
});

it("the doctor follows a message through a cluster of one's own, and passes on what Lambda says", {
  timeout: 120_000,
}, async () => {
  const { open, brokers, topic, aws, table } = await deployBesideKafka('prod');
  const [api, stream] = await Promise.all(
    ['Wormhole API', 'Wormhole Stream'].map((own) => open(own, { isWarm: true })),
  );
  // One process takes one event at a time.
  const inTurn = pLimit(1);
  aws.lambda.run = (name, event) => (name.startsWith('wormhole_prod_') ? inTurn(stream.invoke, event) : {});
  const call = callerOf(api);
  const faults = async (doctor = {}) =>
    (await api.invoke({ doctor })).findings
      .flatMap(({ state, check, message }) => (state === 'ok' ? [] : `${state} ${check}: ${message}`))
      .join('\n');
  await call('POST', '/apply', {
    project: 'shop',
    instances: [{ system: 'kafka', name: 'local', url: brokers }],
    flows: [{ name: 'backup', kind: 'backup', source: `kafka.local.${topic}.orders` }],
  });
  await call('POST', '/projects/shop/messages', { messages: ['{}'] }, undefined, [409]);
  expect(await faults({ topic })).toMatch(
    /Kafka has no topic.*reconciler has not looked.*No kafka instance has this topic/s,
  );

  await withAdmin(brokers, (admin) => admin.createTopics({ topics: [{ topic }] }));
  await writeMappingStates(
    table.table,
    'main',
    [{ topic, state: 'Enabled', problem: 'PROBLEM: Connection error.' }],
    Date.now(),
  );
  expect(await faults()).toBe(`failed Stream main: Topic "${topic}": PROBLEM: Connection error.`);
  await writeMappingStates(table.table, 'main', [{ topic, state: 'Enabled' }], Date.now());
  expect(await faults()).toMatch(/^unchecked topic .* has delivered nothing yet/);

  onTestFinished(await poll(brokers, uniqueName(), topic, (event) => inTurn(stream.invoke, event), 10_000));
  expect((await call('POST', '/doctor', { topic })).findings).toContainEqual(
    expect.objectContaining({ check: `canary through ${topic}`, state: 'ok' }),
  );
  expect(await faults()).toBe('');
});
