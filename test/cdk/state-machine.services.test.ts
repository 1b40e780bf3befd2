import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { GetScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import {
  CreateStateMachineCommand,
  DescribeExecutionCommand,
  ListExecutionsCommand,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import { expect, it, onTestFinished } from 'vitest';
import { scheduledJobs } from '../../shared/control/manifest/define-jobs.ts';
import { stepFunctionsLauncher } from '../../shared/runners/jobs/aws-launcher.ts';
import { eventBridgeScheduler } from '../../shared/runners/jobs/aws-scheduler.ts';
import { Jobs } from '../../shared/runners/jobs/jobs.ts';
import { startMoto, waitUntil } from '../services/servers.ts';
import { bundledFunction, resourcesOf, synthesizeHere } from '../support/cdk.ts';
import { query } from '../support/database.ts';
import { timed } from '../support/messages.ts';
import { newBucket, temporaryFolder } from '../support/objects.ts';
import { openPlatform } from '../support/platform.ts';

const ROLE = 'arn:aws:iam::123456789012:role/jobs';
const FUNCTION = 'arn:aws:lambda:us-east-1:123456789012:function:jobs';
const SLOW = { timeout: 180_000 };

/** moto calls one port for every service, so this answers Lambda's calls and passes the rest back to moto. */
async function startMotoWithLambda(invoke) {
  const server = createServer(async (incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (!url.endsWith('/invocations')) {
      const forward = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
      incoming.pipe(request(moto.endpoint + url, { method, headers }, forward));
      return;
    }
    const { result, errorType, errorMessage } = await invoke(await json(incoming));
    outgoing.writeHead(200, errorType ? { 'X-Amz-Function-Error': 'Unhandled' } : {});
    outgoing.end(JSON.stringify(errorType ? { errorType, errorMessage } : result));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const moto = await startMoto(server.address().port);
  onTestFinished(() => moto.stop().then(() => void server.close()));
  return moto;
}

function definitionOf(template, bucket) {
  const [{ Properties }] = resourcesOf(template, 'AWS::StepFunctions::StateMachine');
  const resolve = (part) => {
    if (typeof part === 'string') return part;
    if (part.Ref === 'AWS::Partition') return 'aws';
    const { Type } = template.Resources[part.Ref ?? part['Fn::GetAtt'][0]];
    return { 'AWS::S3::Bucket': bucket, 'AWS::Lambda::Function': FUNCTION }[Type];
  };
  return Properties.DefinitionString['Fn::Join'][1].map(resolve).join('');
}

/** The synthesized state machine and Job bundle, over a backup of six rows whose table has been dropped. */
async function deploy(intercept = () => undefined) {
  const assembly = temporaryFolder();
  const template = synthesizeHere(assembly, 'dev');
  const tasks = [];
  const { endpoint } = await startMotoWithLambda((task) => {
    tasks.push(task);
    return intercept(task) ?? invoke(task);
  });
  const bucket = await newBucket(endpoint);
  const platform = await openPlatform({ ports: { objects: bucket.objects } });
  const invoke = bundledFunction(assembly, template, 'Wormhole Jobs', {
    table: platform.local.name,
    bucket: bucket.name,
    env: { AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_DYNAMODB: platform.local.endpoint },
  });
  await platform.send(...[1, 2, 3, 4, 5, 6].map((id) => timed([id, `2026-03-0${id} 12:00:00`])));
  const live = await platform.rows('*');
  await query(`drop table ${platform.name}`);

  const client = new SFNClient({ endpoint });
  const { stateMachineArn } = await client.send(
    new CreateStateMachineCommand({
      name: 'jobs',
      roleArn: ROLE,
      definition: definitionOf(template, bucket.name),
    }),
  );
  const jobs = new Jobs({ ...platform.ports, launcher: stepFunctionsLauncher(client, stateMachineArn) });
  async function ended() {
    const [{ executionArn }] = (await client.send(new ListExecutionsCommand({ stateMachineArn }))).executions;
    const status = async () => (await client.send(new DescribeExecutionCommand({ executionArn }))).status;
    await waitUntil('the execution ends', async () => (await status()) !== 'RUNNING', 120_000);
    return status();
  }
  return { platform, live, jobs, tasks, ended, client, stateMachineArn, endpoint };
}

it('runs a snapshot through both rounds, and retries a worker that fails', SLOW, async () => {
  const failures = [{ errorType: 'Sandbox.Timedout', errorMessage: 'Task timed out' }];
  const { platform, live, jobs, tasks, ended } = await deploy(({ task }) =>
    task === 'work' ? failures.pop() : undefined,
  );
  const address = await jobs.start(platform.define({ snapshot: true }));

  expect(await ended()).toBe('SUCCEEDED');
  expect(tasks.map(({ task, phase }) => phase ?? task).join(' ')).toBe(
    'plan read read plan merge plan finish',
  );
  expect(await jobs.status(address)).toMatchObject({ state: 'done', counts: { read: 6, written: 6 } });
  expect(await platform.rows('*')).toEqual(live);
});

it('fails the execution, with the reason, when the backup has nothing', SLOW, async () => {
  const { platform, jobs, ended } = await deploy();
  const address = await jobs.start(platform.define({ to: '2020-01-01' }));

  expect(await ended()).toBe('FAILED');
  expect(await jobs.status(address)).toMatchObject({
    state: 'failed',
    error: expect.stringContaining('backup'),
  });
});

it("keeps a schedule, whose input replays the trigger's window", SLOW, async () => {
  const { platform, jobs, ended, client, stateMachineArn, endpoint } = await deploy();
  const schedules = new SchedulerClient({ endpoint });
  const named = [];
  schedules.middlewareStack.add((next) => (call) => named.push(call.input) && next(call));
  const scheduler = eventBridgeScheduler(schedules, { group: 'default', stateMachineArn, roleArn: ROLE });
  const stored = () => schedules.send(new GetScheduleCommand({ Name: named[0].Name }));
  for (const expression of ['rate(1 day)', 'cron(0 3 * * ? *)']) {
    const schedule = { expression, timeZone: 'Europe/Oslo', window: 'yesterday' };
    await jobs.schedule(
      'shop',
      scheduledJobs(platform.manifest({ jobs: [{ name: 'nightly', flow: 'orders', schedule }] })),
      scheduler,
    );
  }
  const { ScheduleExpression, ScheduleExpressionTimezone, Target } = await stored();
  expect([ScheduleExpression, ScheduleExpressionTimezone]).toEqual(['cron(0 3 * * ? *)', 'Europe/Oslo']);

  // moto keeps schedules but does not fire them.
  const input = Target.Input.replace('<aws.scheduler.scheduled-time>', '2026-03-04T02:00:00Z');
  await client.send(new StartExecutionCommand({ stateMachineArn: Target.Arn, name: 'trigger', input }));
  expect(await ended()).toBe('SUCCEEDED');
  expect(await platform.rows('id')).toEqual([['3']]);

  await jobs.schedule('shop', scheduledJobs(platform.manifest({})), scheduler);
  await expect(stored()).rejects.toMatchObject({ name: 'ResourceNotFoundException' });
});
