import { CreateScheduleGroupCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { CreateStateMachineCommand, DeleteStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import { expect, it, onTestFinished } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { ADMIN_GROUP, API_SCOPE } from '../../shared/api/sign-in.ts';
import { API_VARIABLES } from '../../shared/core/environment.ts';
import { newProgress } from '../../shared/runners/rows/erasure-state.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { ErasureLog } from '../../shared/storage/erasure-log.ts';
import { functionOf } from '../support/cdk.ts';
import { recordOf, timed } from '../support/messages.ts';
import { keepVersions, keysUnder } from '../support/objects.ts';
import { BACKUP } from '../support/platform.ts';
import { flowInto } from '../support/stream.ts';
import { deployOn, PASSWORD, startAws, startSink } from './deployed.ts';
import { actionsIn, statementsOf } from './policies.ts';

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

function gatewayEvent(method, path, body) {
  return {
    version: '2.0',
    routeKey: 'ANY /api/{proxy+}',
    rawPath: `/api${path}`,
    rawQueryString: '',
    headers: { host: 'localhost', 'content-type': 'application/json' },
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

it('the API stays within its role, and uses all of it', { timeout: 300_000 }, async () => {
  const [aws, sink, table] = await Promise.all([startAws(), startSink(), startLocalTable()]);
  onTestFinished(() => table.close());
  const { template, open } = await deployOn(aws, table, readEnvironment('prod'));
  const variables = functionOf(template, 'Wormhole API').Properties.Environment.Variables;
  await createJobResources(aws.moto, variables);
  const [api, stream] = await Promise.all(['Wormhole API', 'Wormhole Stream'].map(open));
  async function call(method, path, request) {
    const { statusCode, body } = await api.invoke(gatewayEvent(method, path, request));
    expect(statusCode, `${method} ${path}: ${body}`).toBeLessThan(300);
    return JSON.parse(body);
  }
  const apply = (schedule, views = []) =>
    call('POST', '/apply', {
      project: 'shop',
      instances: [{ system: 'postgresql', name: 'dw', url: sink.url, password: { secret: 'dw' } }],
      flows: [flowInto('orders'), BACKUP, ...views],
      jobs: [{ name: 'redo', flow: 'orders', schedule }],
    });
  const flow = '/projects/shop/flows/orders';

  await call('PUT', '/secrets/dw', { password: PASSWORD });
  await apply({ expression: 'rate(1 day)', window: 'yesterday' });
  await apply({ expression: 'rate(2 days)', window: 'yesterday' });
  await apply(undefined);
  await call('POST', '/instances/postgresql.dw/test', { database: 'postgres' });

  const now = new Date().toISOString();
  await stream.invoke(
    eventOf(
      [timed([1, now]), '{"op":'].map((value, offset) => recordOf({ value, timestamp: Date.now() }, offset)),
    ),
  );
  expect(await sink.query('select id from orders')).toEqual([['1']]);
  await call('POST', '/projects/shop/preview', { flow: 'orders' });
  for (const path of ['/streams', `${flow}/status`, `${flow}/metrics`]) await call('GET', path);
  await call('POST', `${flow}/dead-letters/redrive`, { all: true });
  expect(await call('POST', `${flow}/dead-letters/discard`, { all: true })).toMatchObject({ rows: 1 });
  const { runId } = await call('POST', '/projects/shop/jobs/redo/run');
  await call('POST', `/projects/shop/runs/${runId}/stop`);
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

  // Saving a view starts the run of its history, and moto cannot start a state machine a second time.
  const stateMachineArn = variables[API_VARIABLES.stateMachineArn];
  await new SFNClient({ endpoint: aws.moto }).send(new DeleteStateMachineCommand({ stateMachineArn }));
  await createStateMachine(aws.moto, variables);
  await apply(undefined, [VIEW]);
  expect(await keysUnder(aws.bucket.objects, 'table-state/shop/histories/')).toHaveLength(1);
  expect(await call('GET', '/projects/shop/flows/total/error-rows')).toEqual({ items: [] });

  // Lambda itself uses the first two, and a redrive updates a Flow's status only when it has rows to count.
  // Kafka's brokers check the third, in their own protocol.
  const mayBeUnused = /^(ec2|logs|kafka-cluster):|^dynamodb:UpdateItem$/;
  const unused = actionsIn(statementsOf(template, 'Wormhole API')).filter(
    (action) => !mayBeUnused.test(action) && !api.actions().includes(action),
  );
  expect(unused).toEqual([]);
});
