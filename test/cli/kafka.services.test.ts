import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import kafkajs from 'kafkajs';
import { expect, inject, it, onTestFinished } from 'vitest';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { KAFKA_USER, kafkaClient, withAdmin } from '../services/kafka-broker.ts';
import { freePort, waitUntil } from '../services/servers.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { createTopic, secureInstance } from '../support/kafka.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { change } from '../support/mirror.ts';
import { setAsideAs, temporaryFolder } from '../support/objects.ts';
import { seededRandom } from '../support/random.ts';
import { flowInto } from '../support/stream.ts';

const manifestOf = (table, topic = 'shop', instances = []) => ({
  project: 'shop',
  instances: [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }, ...instances],
  sources: [{ namespace: ORDERS, topic }],
  flows: [flowInto(table, { sql: 'select id, qty * 2 as twice from orders' })],
});

async function openProducer() {
  const producer = kafkaClient(inject('kafka').brokers).producer({
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  return producer;
}

it('a consumer killed in mid-stream and restarted ends in the same table', { timeout: 180_000 }, async () => {
  const [{ brokers }, topic] = [inject('kafka'), await createTopic(uniqueName())];
  const [random, folder, table] = [seededRandom(7), temporaryFolder(), uniqueName()];
  const changes = Array.from({ length: 20_000 }, (_, version) => [
    random.pick(['u', 'u', 'd']),
    version,
    random.below(8000),
    random.below(100),
  ]);
  const newest = new Map(changes.map((change) => [change[2], change]));
  const expected = [...newest.values()]
    .sort((left, right) => left[2] - right[2])
    .map(([operation, version, id, qty]) => [id, qty * 2, version, operation === 'd' ? 0 : 1].map(String));

  const producer = await openProducer();
  const messages = random.split(random.shuffle(changes), 40).map((tuples, index) => ({
    key: `data_increment_data.${ORDERS}.*.*.*...${index}`,
    value: ums('id:int, qty:int', tuples),
  }));
  messages.splice(500, 0, { key: null, value: '{"op":' }, { key: null, value: null });
  for (const some of random.split(messages, 100)) await producer.send({ topic, messages: some });

  // The trigger holds the third write open, so that the kill falls inside a batch with more to come.
  await query(`
    create table ${table} (id int primary key, twice int, ${SYSTEM_COLUMNS});
    create sequence ${table}_writes;
    create function ${table}_stall() returns trigger language plpgsql
      as 'begin if nextval(''${table}_writes'') = 3 then perform pg_sleep(3); end if; return null; end';
    create trigger stall after insert on ${table} execute function ${table}_stall()`);
  const args = [
    'dev',
    save(folder, 'manifest.json', manifestOf(table, topic)),
    '--kafka',
    brokers,
    '--data',
    join(folder, 'data'),
  ];
  const rows = () => query(`select id, twice, ums_id_, ums_active_ from ${table} order by id`);

  const first = startWormhole(args);
  await waitUntil(
    'the third write has begun',
    async () => (await query(`select last_value from ${table}_writes`))[0][0] === '3',
  );
  first.child.kill('SIGKILL');
  await first.finished;
  expect((await rows()).length).toBeGreaterThan(0);
  expect(await rows()).not.toEqual(expected);

  const second = startWormhole(args);
  await waitUntil(
    'the table is whole',
    async () => JSON.stringify(await rows()) === JSON.stringify(expected),
    90_000,
  );
  second.child.kill('SIGTERM');
  const { status, stdout } = await second.finished;

  expect(status).toBe(0);
  const readAgain = [...stdout.matchAll(/^orders +(\d+)/gm)].reduce(
    (total, [, read]) => total + Number(read),
    0,
  );
  expect(readAgain).toBeGreaterThan(0);
  expect(readAgain).toBeLessThan(changes.length);
  const letters = await setAsideAs(new FolderObjectStore(join(folder, 'data')), 'dead-letters');
  expect(new Set(letters.map(({ record }) => String(record.value)))).toEqual(new Set(['{"op":']));
});

it('says so when the brokers cannot be reached', async () => {
  const folder = temporaryFolder();
  const args = [
    'dev',
    save(folder, 'manifest.json', manifestOf('t')),
    '--kafka',
    `127.0.0.1:${await freePort()}`,
    '--data',
    folder,
  ];
  expect(await wormhole(args)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Check that the brokers are running'),
  });
});

function consumeSecurely(table, topic, password) {
  const folder = temporaryFolder();
  const instances = [secureInstance('own'), { system: 'kafka', name: 'other', url: '127.0.0.1:1' }];
  const manifest = save(folder, 'manifest.json', manifestOf(table, topic, instances));
  const env = { WORMHOLE_SECRET_KAFKA: password };
  return startWormhole(['dev', manifest, '--kafka', 'own', '--data', join(folder, 'data')], { env });
}

it('signs in over TLS, waits for its topic, and reads every codec as Kafka writes it', async () => {
  const [{ brokers }, table, topic] = [inject('kafka'), uniqueName(), uniqueName()];
  const dev = consumeSecurely(table, topic, KAFKA_USER.password);
  await dev.prints(`does not have, or does not show: ${topic}`);
  expect(await withAdmin(brokers, (admin) => admin.listTopics())).not.toContain(topic);

  const [producer, codecs] = [await openProducer(), ['uncompressed', 'gzip', 'snappy', 'lz4', 'zstd']];
  await createTopic(topic);
  for (const [index, codec] of codecs.entries()) {
    const resource = { type: kafkajs.ConfigResourceTypes.TOPIC, name: topic };
    await withAdmin(brokers, async (admin) => {
      const configEntries = [{ name: 'compression.type', value: codec }];
      await admin.alterConfigs({ resources: [{ ...resource, configEntries }] });
      await waitUntil(`the broker stores ${codec}`, async () => {
        const described = await admin.describeConfigs({
          resources: [{ ...resource, configNames: ['compression.type'] }],
        });
        return described.resources[0].configEntries[0].configValue === codec;
      });
    });
    const changes = Array.from({ length: 3000 }, (_, row) => ['i', 1, index * 3000 + row, 1]);
    await producer.send({ topic, messages: [{ value: ums('id:int, qty:int', changes) }] });
  }
  const count = async () => (await query(`select count(*) from ${table}`))[0][0];
  await waitUntil('every row has landed', async () => (await count()) === String(codecs.length * 3000));
});

it('says so when the brokers refuse the password, and does not print it', async () => {
  const { status, stderr } = await consumeSecurely('t', 'shop', 'hunter2').finished;
  expect([status, stderr]).toEqual([1, expect.stringContaining("Check the instance's user")]);
  expect(stderr).not.toContain('hunter2');
});

it('init writes a mirror for the topics of a broker, which then finds a new topic and reads it from its start', {
  timeout: 180_000,
}, async () => {
  const [{ brokers }, prefix, folder, producer] = [
    inject('kafka'),
    uniqueName(),
    temporaryFolder(),
    await openProducer(),
  ];
  const [first, second, late] = [uniqueName(), uniqueName(), uniqueName()];
  const fill = async (table) => {
    const topic = await createTopic(`${prefix}.public.${table}`);
    const messages = [1, 2]
      .map((id) => change(table, 'c', id, { id }))
      .map(({ key, value }) => ({ key, value }));
    await producer.send({ topic, messages });
  };
  for (const table of [first, second]) await fill(table);
  expect(
    await wormhole(['init', folder, '--kafka', brokers, '--topics', `${prefix}.public.*`]),
  ).toMatchObject({ status: 0, stderr: '' });
  expect(await wormhole(['test', folder])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('1 passed'),
  });
  expect(readFileSync(join(folder, '.gitignore'), 'utf8').split('\n')).toContain('.wormhole/');

  const [data, env] = [join(folder, 'data'), { WAREHOUSE_URL: inject('postgresUrl') }];
  const dev = startWormhole(
    ['dev', join(folder, 'wormhole.yaml'), '--kafka', '--data', data, '--port', '0'],
    { env },
  );
  await dev.prints('Ready.');
  await fill(late);
  for (const table of [first, second, late])
    await expect
      .poll(() => query(`select id from ${table} order by 1`).catch(() => []), { timeout: 60_000 })
      .toEqual([['1'], ['2']]);
  const { flows } = JSON.parse((await wormhole(['status', '--data', data, '--json'])).stdout);
  expect(flows.map(({ health, tables }) => [health, tables?.length])).toEqual([
    ['healthy', undefined],
    ['healthy', 3],
  ]);

  const typo = save(folder, 'typo.json', {
    project: 'other',
    flows: [{ name: 'all', kind: 'backup', source: `kafka.main.${prefix}-typo.*` }],
  });
  expect((await wormhole(['apply', typo, '--data', data])).stderr).toMatch(
    /typo.json:1: .*Kafka has no topic that matches/,
  );
});

it('appends nothing twice when the cluster is reached by another list of addresses', async () => {
  const [{ brokers }, topic, table] = [inject('kafka'), await createTopic(uniqueName()), uniqueName()];
  const producer = await openProducer();
  const flows = [flowInto(table, { sink: { mode: 'append', keys: [] } })];
  const ids = async () => (await query(`select id from ${table} order by 1`)).join();
  for (const [index, addresses] of [
    brokers,
    `${brokers},${brokers.replace('127.0.0.1', 'localhost')}`,
  ].entries()) {
    await producer.send({ topic, messages: [{ partition: 0, value: ums('id:int', [['i', 1, index]]) }] });
    // A new folder has a new consumer group, so Kafka delivers everything again.
    const folder = temporaryFolder();
    const manifest = save(folder, 'manifest.json', { ...manifestOf(table, topic), flows });
    const dev = startWormhole([
      'dev',
      manifest,
      '--kafka',
      addresses,
      '--data',
      join(folder, 'data'),
      '--port',
      '0',
    ]);
    await waitUntil('the row lands', async () => (await ids()).includes(String(index)));
    dev.child.kill('SIGINT');
    await dev.finished;
  }
  expect(await ids()).toBe('0,1');
});
