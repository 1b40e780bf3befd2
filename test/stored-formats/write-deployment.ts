import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { onTestFinished, vi } from 'vitest';
import { handleDeploymentEvent, RESOURCE_TYPES } from '../../shared/runners/topics/deployment-events.ts';
import { secretsManager } from '../../shared/storage/secrets-manager.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { MAPPING_SETTINGS, startCloudFormation } from '../topics/lambda-stand-in.ts';
import { openDeployment } from './deployment.ts';
import { dumpItems, dumpObjects } from './fixtures.ts';
import { FIRST_BATCH, manifestFor, PASSWORD, SECOND_BATCH } from './shop.ts';

/** Has today's code store everything that a deployment can, and gives a dump of it. */
export async function writeDeployment() {
  const [world, schema] = [await openDeployment(Date.UTC(2026, 0, 1)), uniqueName('shop')];
  await query(`create schema ${schema};
    create table ${schema}.customers as select 7 as id, 'gull' as tier;
    create table ${schema}.orders (id bigint primary key, name text, price numeric, paid timestamp, tier text,
      ${SYSTEM_COLUMNS}, constraint no_refunds check (price >= 0))`);
  await world.post('/apply', manifestFor(schema, { isEdited: false }));
  await world.post('/apply', manifestFor(schema, { isEdited: true }));
  await deployStack(world);
  await world.send(FIRST_BATCH);
  await world.post('/projects/shop/flows/events/move', { stream: 'second' });
  for (const stream of ['main', 'second']) await world.send(SECOND_BATCH, stream);
  await world.drain();
  const unfinishedTask = await runJobs(world);
  return {
    schema,
    items: await dumpItems(world.local),
    objects: await dumpObjects(world.objects),
    executions: world.executions,
    schedules: world.schedules.slice(-1),
    unfinishedTask,
    letterIds: (await world.get('/projects/shop/flows/orders/dead-letters')).items.map(({ id }) => id),
    secret: await storedSecret(),
    postgres: await dumpSchema(schema),
    ledger: (await query(`select distinct format from ${schema}.wormhole_positions`)).flat(),
  };
}

async function storedSecret() {
  const send = vi.spyOn(SecretsManagerClient.prototype, 'send').mockResolvedValue({});
  onTestFinished(() => send.mockRestore());
  await secretsManager('wormhole/dev/').write('dw', PASSWORD);
  return send.mock.calls[0][0].input;
}

async function deployStack({ ports, lambda, reconcile }) {
  const send = await startCloudFormation((event) =>
    handleDeploymentEvent(event, ports, Number.POSITIVE_INFINITY),
  );
  await send('Create', RESOURCE_TYPES.stream, 'Main', {
    stream: 'main',
    settings: JSON.stringify(MAPPING_SETTINGS),
  });
  await send('Create', RESOURCE_TYPES.claim, 'Cdc', { stream: 'main', topic: 'cdc' });
  await reconcile();
  lambda.settle();
  await reconcile();
}

/** Leaves two runs done, one stopped while it merges, and one in the middle of reading. Gives that one's next task. */
async function runJobs({ post, executions, execute, plan, work, workAll, finish, clock }) {
  const start = async (job) => {
    await post(`/projects/shop/jobs/${job}/run`);
    return executions.at(-1).input;
  };
  await execute(executions[0].input);
  const { nowMs } = clock;
  await execute(await start('check'));
  // A verify waits for the backup, and the later runs' names have their times.
  clock.nowMs = nowMs;

  const merging = await start('merging');
  await workAll(await plan(merging, 'none'));
  const merge = await plan(merging, 'read');
  // Past their deadline, workers leave a checkpoint after one batch.
  await workAll(merge, 0);
  await post(`/projects/shop/runs/${merge.run.runId}/stop`);
  await finish(merging);

  const read = await plan(await start('sorting'), 'none');
  await work(read, 0);
  return { task: 'work', run: read.run, phase: read.phase, unit: 1 };
}

/** Statements that make the schema again, as pg_dump would. The ledger names tables, so it comes last. */
async function dumpSchema(schema) {
  const tables = await query(`select oid::regclass,
      (select string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod)
          || case when attnotnull then ' not null' else '' end, ', ' order by attnum)
        from pg_attribute where attrelid = class.oid and attnum > 0),
      (select string_agg(', constraint ' || conname || ' ' || pg_get_constraintdef(oid), '')
        from pg_constraint where conrelid = class.oid and contype in ('p', 'u', 'c'))
    from pg_class as class where relnamespace = '${schema}'::regnamespace and relkind = 'r' order by relname`);
  const statements = [`create schema ${schema}`];
  for (const [name, columns, constraints] of tables) {
    const rows = await query(`select quote_literal(own) from ${name} as own`);
    statements.push(`create table ${name} (${columns}${constraints ?? ''})`);
    statements.push(...rows.map(([row]) => `insert into ${name} select (${row}::${name}).*`));
  }
  return statements;
}
