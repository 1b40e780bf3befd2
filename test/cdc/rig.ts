import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFailed, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../shared/core/package-path.ts';
import { startKafka, withAdmin } from '../services/kafka-broker.ts';
import { startRegistry } from '../services/registry.ts';
import { startPostgres, stopProcess, waitUntil } from '../services/servers.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { temporaryFolder } from '../support/objects.ts';
import { seededRandom } from '../support/random.ts';
import { ENCODINGS, startConnect } from './connect.ts';
import { linesOf, postgresAt, startSources } from './databases.ts';
import { originJobs } from './origin.ts';
import { insertStatement, TABLES } from './shop.ts';
import { flowOfView, viewsOf } from './views.ts';
import { Workload } from './workload.ts';

const SETTLE_MS = 240_000;
const ENCODING = process.env.WORMHOLE_CDC_ENCODING ?? 'schemas';

const example = (name) => readFileSync(packagePath(`examples/${name}/wormhole.yaml`), 'utf8');

const originOf = ({ instance }, table) => `${instance.system}.${instance.name}.shop.${table}`;

/** The README's manifest, for all the tables of one source. */
function wholeDatabase(source) {
  const { sources, flows } = parse(example('mirror').replace('shop.public.*', source.topicOf('*')));
  const [mirror, backup] = flows;
  return {
    sources: sources.map((own) => ({
      ...own,
      renames: { 'refunds.amt': 'amount' },
      origin: originOf(source, '*'),
    })),
    flows: [
      {
        ...mirror,
        onSnapshot: 'replace',
        onTruncate: 'delete',
        tables: { exclude: ['signals', 'all_types'] },
      },
      backup,
    ],
    jobs: [{ name: 'rebuild-mirror', flow: 'mirror' }],
  };
}

/** One source has a mirror. For each table of the other, the guide's entries are repeated. */
function manifestFor({ copies: tables, views, mirrored, sources, kafka, sinkServer, registry }) {
  const text = example('cdc');
  const copies = tables
    .filter(({ source }) => source !== mirrored)
    .map(({ source, table, name }) =>
      parse(
        text
          .replace('pg.public.orders', 'TOPIC, origin: ORIGIN')
          .replaceAll('kafka.local.shop.orders', 'NAMESPACE')
          .replaceAll('orders', name)
          .replace('TOPIC', source.topicOf(table))
          .replace('ORIGIN', originOf(source, table))
          .replaceAll('NAMESPACE', `kafka.local.${source.name}.${table}`)
          .replace('[id]', `[${TABLES[table].keys}]`),
      ),
    );
  const all = (section) => [...copies, wholeDatabase(mirrored)].flatMap((copy) => copy[section]);
  const [{ project, instances }] = copies;
  const urls = { kafka: kafka.brokers, postgresql: sinkServer.url };
  return {
    project,
    instances: [
      ...instances.map((instance) => ({ ...instance, url: urls[instance.system] })),
      { system: 'registry', name: 'schemas', url: registry.url },
      ...sources.map(({ instance }) => instance),
    ],
    sources: all('sources').map((source) =>
      ENCODING === 'avro' ? { ...source, registry: 'schemas' } : source,
    ),
    flows: [...all('flows'), ...views.map((view) => flowOfView(view, mirrored))],
    jobs: [...all('jobs'), ...originJobs(tables)],
  };
}

/** Two source databases with rows in them, Kafka, Connect with no connector yet, the product and its sink. */
export class Rig {
  static async start(seed) {
    const rig = new Rig();
    rig.folder = temporaryFolder();
    [rig.kafka, rig.sources, rig.sinkServer, rig.registry] = await Promise.all([
      startKafka(),
      startSources(),
      startPostgres(),
      startRegistry(),
    ]);
    onTestFinished(() =>
      Promise.all([rig.kafka, ...rig.sources, rig.sinkServer, rig.registry].map((server) => server.stop())),
    );
    rig.connect = await startConnect(rig.kafka.brokers, rig.folder);
    onTestFinished(() => rig.connect.kill());
    rig.sink = postgresAt(`${rig.sinkServer.url}/postgres`);
    rig.mirrored = rig.sources[(seed + 1) % 2];
    rig.copies = rig.sources.flatMap((source) =>
      Object.keys(TABLES).map((table) => {
        const name = source === rig.mirrored ? table : `${source.name}_${table}`;
        return { source, table, name, flow: source === rig.mirrored ? 'mirror' : name };
      }),
    );
    rig.views = rig.sources.flatMap(viewsOf);
    // Apicurio's converter sends a column's default in place of a null, and has no setting against that.
    if (ENCODING === 'avro')
      for (const source of rig.sources) await source.run('alter table customers alter tier drop default');
    const random = seededRandom(seed);
    for (const { source, table } of rig.copies)
      await source.run(insertStatement(table, [...Array(TABLES[table].rows).keys()], random));
    rig.workloads = rig.sources.map((source) => new Workload(source, seed));
    onTestFinished(() => rig.stopWriting());
    rig.manifest = manifestFor(rig);
    onTestFailed(() =>
      console.error(
        `The product's last words:\n${rig.product.output.stdout.slice(-3000)}\n${rig.product.output.stderr.slice(-3000)}`,
      ),
    );
    await rig.startProduct();
    return rig;
  }

  async startProduct() {
    const data = join(this.folder, 'data');
    const manifest = save(this.folder, 'shop.json', this.manifest);
    this.product = startWormhole(['dev', manifest, '--kafka', '--data', data, '--port', '0']);
    await this.product.prints('Ready.');
  }

  /** Adds to the manifest's lists. */
  async restartWith(parts) {
    await this.killProduct();
    for (const [section, entries] of Object.entries(parts)) this.manifest[section].push(...entries);
    await this.startProduct();
  }

  connectorOf(source) {
    return { ...source.connector(this.kafka.brokers), ...ENCODINGS[ENCODING](this.registry) };
  }

  killProduct() {
    return stopProcess(this.product.child, 'SIGKILL');
  }

  /** Runs a command against the running product, and gives what it prints as JSON. */
  async command(...args) {
    const { stdout, stderr } = await wormhole([...args, '--data', join(this.folder, 'data'), '--json']);
    if (!stdout) throw new Error(`wormhole ${args.join(' ')}: ${stderr}`);
    return JSON.parse(stdout);
  }

  async statuses() {
    return (await this.command('api', 'GET', '/projects/shop/status')).items;
  }

  /** That of each table, whether it has a Flow of its own or is one of the mirror's. A view's input is named VIEW.INPUT. */
  async tableStatuses() {
    return (await this.statuses()).flatMap((status) => {
      const prefix = status.view ? `${status.name}.` : '';
      return status.tables?.map((own) => ({ ...own, name: prefix + own.table })) ?? status;
    });
  }

  startWriting() {
    for (const workload of this.workloads) workload.start();
  }

  stopWriting() {
    return Promise.all(this.workloads.map((workload) => workload.stop()));
  }

  /** How many records a topic has had. */
  lengthOf(topic) {
    return withAdmin(this.kafka.brokers, async (admin) => {
      if (!(await admin.listTopics()).includes(topic)) return 0;
      return (await admin.fetchTopicOffsets(topic)).reduce((total, { high }) => total + Number(high), 0);
    });
  }

  /** Resolves once each source's changes are reaching Kafka again. */
  async streams() {
    for (const source of this.sources) {
      const topic = source.topicOf('products');
      let before = null;
      await waitUntil(
        `${source.name} streams`,
        async () => {
          const length = await this.lengthOf(topic);
          before ??= length;
          return length > before;
        },
        SETTLE_MS,
      );
    }
  }

  /** Ends the writes, and expects every table and view to come to equal its source, with every Flow healthy. */
  async expectEqualTables() {
    await this.stopWriting();
    const deadline = Date.now() + SETTLE_MS;
    let faults = await this.#faults();
    for (; faults.length > 0 && Date.now() < deadline; faults = await this.#faults()) await setTimeout(1500);
    expect(faults).toEqual([]);
  }

  /** The tables come last, so that nothing is left in Kafka or parked that could still change them. */
  async #faults() {
    if (await this.#isBehindKafka())
      return ['The product has not read all that is in Kafka.', ...(await this.#differences())];
    const unwell = (await this.statuses()).filter(({ health }) => health !== 'healthy');
    return [...unwell.map(({ name, diagnosis }) => `${name}: ${diagnosis}`), ...(await this.#differences())];
  }

  #isBehindKafka() {
    return withAdmin(this.kafka.brokers, async (admin) => {
      const { groupId } = (await admin.listGroups()).groups.find((group) => group.groupId.endsWith('-main'));
      const topics = this.copies.map(({ source, table }) => source.topicOf(table));
      for (const { topic, partitions } of await admin.fetchOffsets({ groupId, topics })) {
        const read = partitions.reduce((total, { offset }) => total + Math.max(Number(offset), 0), 0);
        if (read < (await this.lengthOf(topic))) return true;
      }
      return false;
    }).catch(() => true);
  }

  async #differences() {
    const differences = [];
    const copies = this.copies.map((copy) => ({ ...copy, sql: `select * from ${copy.table}` }));
    for (const { source, sql, name } of [...copies, ...this.views]) {
      const wanted = new Set(linesOf(await source.rows(sql)));
      const live = await this.sink.rows(`select * from ${name} where ums_active_ = 1`).catch(() => []);
      const found = new Set(linesOf(live));
      const only = (own, other, label) =>
        [...own]
          .filter((line) => !other.has(line))
          .slice(0, 5)
          .map((line) => `${name} ${label} ${line.replace(/(.{20})[^"]{100,}/g, '$1…')}`);
      differences.push(...only(wanted, found, 'lacks'), ...only(found, wanted, 'should not have'));
    }
    return differences;
  }
}
