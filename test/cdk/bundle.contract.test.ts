import { expect, inject, it, onTestFinished } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { freePort } from '../services/servers.ts';
import { bundledFunction, synthesizeHere } from '../support/cdk.ts';
import { save } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { newBucket, setAsideAs, temporaryFolder } from '../support/objects.ts';
import { definitionsOf, flowInto } from '../support/stream.ts';

const linesOf = (logs) => logs.split('\n').map((line) => JSON.parse(line));

it('the synthesized bundle takes a Kafka event through SQL, a UDF and an extension into Postgres', {
  timeout: 120_000,
}, async () => {
  const assembly = temporaryFolder();
  const extensions = { instalments: packagePath('examples/enrich/instalments.ts') };
  const environment = save(assembly, 'with-extension.yaml', { ...readEnvironment('dev'), extensions });
  const template = synthesizeHere(assembly, environment);

  const [local, table] = [await startLocalTable(), uniqueName()];
  onTestFinished(() => local.close());
  const udfs = [{ name: 'months', returns: 'int', javascript: 'return 1' }];
  const steps = [
    { sql: 'select id, price * 3 as total, months() as months from orders' },
    { custom: 'instalments', options: { maxMonths: 1 } },
  ];
  const modules = { instalments: { adds: '', run() {} } };
  const publish = async (paused) =>
    new FlowCatalog(local.table).publish(
      'shop',
      await definitionsOf({ udfs, modules, flows: [flowInto(table, { steps, paused })] }),
    );
  const bucket = inject('s3Endpoint') && (await newBucket());
  const env = {
    AWS_ENDPOINT_URL: inject('s3Endpoint') ?? `http://127.0.0.1:${await freePort()}`,
    AWS_ENDPOINT_URL_DYNAMODB: local.endpoint,
  };
  const [stream, recovery] = ['Wormhole Stream', 'Wormhole recovery'].map((description) =>
    bundledFunction(assembly, template, description, {
      table: local.name,
      bucket: bucket?.name ?? 'absent',
      env,
    }),
  );
  const invoke = (message) => stream(eventOf([recordOf(message)]));
  const order = (id) => ums('id:long, price:decimal', [['i', 1, id, '0.10']]);

  await publish(false);
  const { logs } = await invoke(order('9007199254740993'));
  expect(await query(`select id, due from ${table}`)).toEqual([['9007199254740993', '0.30']]);
  expect(linesOf(logs)).toContainEqual(
    expect.objectContaining({ level: 'INFO', stream: 'main', flow: 'orders', written: 1 }),
  );
  // The dashboard looks for the Stream's rows under these names.
  expect(linesOf(logs).find(({ Stream }) => Stream === 'main')).toMatchObject({
    Written: 1,
    _aws: { CloudWatchMetrics: [{ Namespace: 'Wormhole/dev', Dimensions: [['Stream']] }] },
  });

  const { errorMessage } = await invoke('{"op":');
  if (!bucket) return expect(errorMessage).toContain('cannot store its rows');
  expect(await setAsideAs(bucket.objects, 'dead-letters')).toMatchObject([{ code: 'NOT_JSON' }]);

  await publish(true);
  await invoke(order('2'));
  await publish(false);
  expect(linesOf((await recovery({})).logs)).toContainEqual(
    expect.objectContaining({ function: 'recovery', written: 1 }),
  );
  expect(await setAsideAs(bucket.objects, 'parked')).toEqual([]);
});
