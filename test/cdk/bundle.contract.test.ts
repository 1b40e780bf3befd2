import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, it, onTestFinished } from 'vitest';
import { readEnvironment } from '../../cdk/environment.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { packagePath } from '../../shared/package-path.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { eventOf } from '../../shared/stream/kafka-event.ts';
import { freePort } from '../services/servers.ts';
import { resourcesOf, run, synthesize } from '../support/cdk.ts';
import { save } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { recordOf, ums } from '../support/messages.ts';
import { heldOn, newBucket, temporaryFolder } from '../support/objects.ts';
import { definitionsOf, flowInto } from '../support/stream.ts';

it('the synthesized bundle takes a Kafka event through SQL, a UDF and an extension into Postgres', {
  timeout: 120_000,
}, async () => {
  const [assembly, code] = [temporaryFolder(), temporaryFolder()];
  const extensions = { instalments: packagePath('examples/enrich/instalments.ts') };
  const environment = save(assembly, 'with-extension.yaml', { ...readEnvironment('dev'), extensions });
  const [{ Properties, Metadata }] = resourcesOf(
    await synthesize(assembly, environment),
    'AWS::Lambda::Function',
  );
  // Far from any node_modules, the bundle has only itself.
  cpSync(join(assembly, Metadata['aws:asset:path']), code, { recursive: true });

  const [local, table] = [await startLocalTable(), uniqueName()];
  onTestFinished(() => local.close());
  const udfs = [{ name: 'months', returns: 'int', javascript: 'return 1' }];
  const steps = [
    { sql: 'select id, price * 3 as total, months() as months from orders' },
    { custom: 'instalments', options: { maxMonths: 1 } },
  ];
  const modules = { instalments: { adds: '', run() {} } };
  await new FlowCatalog(local.table).publish(
    'shop',
    await definitionsOf({ udfs, modules, flows: [flowInto(table, { steps })] }),
  );
  const bucket = inject('s3Endpoint') && (await newBucket());
  const references = { WORMHOLE_TABLE: local.name, WORMHOLE_BUCKET: bucket?.name ?? 'absent' };
  const variables = Object.entries(Properties.Environment.Variables).filter(
    ([name]) => name !== 'NODE_EXTRA_CA_CERTS',
  );
  const env = {
    ...process.env,
    ...Object.fromEntries(variables.map(([name, value]) => [name, value.Ref ? references[name] : value])),
    AWS_ENDPOINT_URL: inject('s3Endpoint') ?? `http://127.0.0.1:${await freePort()}`,
    AWS_ENDPOINT_URL_DYNAMODB: local.endpoint,
  };
  const [file, exported] = Properties.Handler.split('.');
  const script = `await (await import('./${file}.mjs')).${exported}(JSON.parse(process.argv[1]))`;
  const invoke = (message) =>
    run(
      process.execPath,
      ['--input-type=module', '--eval', script, JSON.stringify(eventOf([recordOf(message)]))],
      { cwd: code, env },
    );

  const { stdout } = await invoke(ums('id:long, price:decimal', [['i', 1, '9007199254740993', '0.10']]));
  expect(await query(`select id, due from ${table}`)).toEqual([['9007199254740993', '0.30']]);
  expect(JSON.parse(stdout)).toMatchObject({ level: 'INFO', stream: 'main', flow: 'orders', written: 1 });

  if (bucket) {
    await invoke('{"op":');
    expect(await heldOn(bucket.objects, 'dead-letters')).toMatchObject([{ code: 'NOT_JSON' }]);
  } else {
    await expect(invoke('{"op":')).rejects.toThrow('cannot store its rows');
  }
});
