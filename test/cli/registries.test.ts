import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { sourceOf } from '../support/changes.ts';
import { save, wormhole } from '../support/cli.ts';
import { uniqueName } from '../support/database.ts';
import { temporaryFolder } from '../support/objects.ts';
import { allTypesSent, replayRegistry, written } from '../support/registry.ts';
import { flowInto } from '../support/stream.ts';

/** As `kcat -J` writes them: it escapes only quotes, backslashes and control characters. */
function kcatLines(records) {
  const lines = records.map(({ key, value }, offset) =>
    JSON.stringify({
      topic: 'shop',
      partition: 0,
      offset,
      key: key?.toString('latin1'),
      payload: value?.toString('latin1') ?? null,
    }),
  );
  return Buffer.from(lines.join('\n'), 'latin1');
}

async function open({ records, answers }, flow) {
  const [folder, registry] = [temporaryFolder(), await replayRegistry(answers)];
  const manifest = save(folder, 'shop.json', {
    project: 'shop',
    instances: [registry.instance, { system: 'postgresql', name: 'dw', url: inject('postgresUrl') }],
    sources: sourceOf('json', { registry: 'schemas' }),
    flows: [flowInto(uniqueName(), flow)],
  });
  return {
    registry,
    manifest,
    input: ['--input', save(folder, 'in.jsonl', kcatLines(records))],
    data: ['--data', join(folder, 'data')],
  };
}

test.each([
  ['debezium', allTypesSent('postgres', 'avro')],
  ['connect', allTypesSent('mysql', 'flat-avro')],
  ['json', written('protobuf')],
])('infer finds %s in messages that name a schema', async (format, sent) => {
  const { manifest, input } = await open(sent);
  const { stdout } = await wormhole(['infer', '--json', '--manifest', manifest, ...input]);
  expect(JSON.parse(stdout)).toEqual({ format, registry: 'schemas' });
});

test('sql reads Avro, and infer says what it needs for that', async () => {
  const { manifest, input } = await open(written('avro'));
  const { stdout } = await wormhole([
    'sql',
    'select max(id), sum(amount) from orders',
    '--manifest',
    manifest,
    ...input,
  ]);
  expect(stdout).toMatch(/9223372036854775807 .*-37037036703703703670\.0003/);
  expect(await wormhole(['infer', ...input])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--manifest'),
  });
});

test('a dead letter is shown decoded, even when the registry is gone', async () => {
  const { manifest, input, data, registry } = await open(written('avro'), { sink: { keys: ['note'] } });
  await wormhole(['run', manifest, ...input, ...data]);
  registry.stop();
  const listed = JSON.parse(
    (await wormhole(['dead-letters', 'list', manifest, '--flow', 'orders', '--json', ...data])).stdout,
  );
  const { stdout } = await wormhole([
    'dead-letters',
    'show',
    manifest,
    listed.letters[0].id,
    '--flow',
    'orders',
    ...data,
  ]);
  expect(JSON.parse(stdout).decoded.value).toContain('"amount":-12345678901234567890.0001');
});

test("the guide's manifest fills its table", async () => {
  const { registry, input, data } = await open(written('avro'));
  const text = readFileSync(packagePath('examples/avro/wormhole.yaml'), 'utf8');
  const edited = text
    .replace('http://127.0.0.1:8081', registry.instance.url)
    .replaceAll('local.payments', 'local.shop');
  const manifest = save(temporaryFolder(), 'wormhole.yaml', edited);
  const { status, stdout } = await wormhole([
    'dev',
    manifest,
    ...input,
    ...data,
    '--once',
    '--postgres-port',
    '0',
  ]);
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/9223372036854775807 +-12345678901234567890\.0001/),
  ]);
});
