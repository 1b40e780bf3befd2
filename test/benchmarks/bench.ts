import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { getOrCreate } from '../../shared/core/collections.ts';
import { startReceiver } from '../services/http.ts';
import { startPostgres } from '../services/servers.ts';
import { ORDERS } from '../support/messages.ts';
import { debeziumSource, debeziumWorkload, SHAPES } from './debezium.ts';
import { runFloor } from './floor.ts';
import { UMS, writeEvents, writeFloor, writeLines } from './input.ts';
import { deployStream, writeBundles } from './lambdas.ts';
import { SPARK_STAGING, startSpark } from './spark.ts';
import { emptyTable, fingerprint, liveFingerprint } from './table.ts';
import { SQL } from './workload.ts';

export function flowOf(name, settings = {}) {
  const sink = { namespace: `postgresql.dw.postgres.${name}`, keys: ['id'] };
  return { name, source: ORDERS, steps: [{ sql: SQL }], sink, ...settings };
}

/** The registry, and an S3 that takes nothing but schemas and what is noted of tables, so that a row which is set aside ends the run. */
function answerAsServices({ method, url }) {
  const schema = SHAPES.avro.answers[url];
  if (schema) return [200, {}, JSON.stringify(schema)];
  if (url.startsWith('/absent/table-state/'))
    return method === 'PUT' ? [200, {}, ''] : [404, {}, '<Error><Code>NoSuchKey</Code></Error>'];
  return [method === 'PUT' && url.startsWith('/absent/schemas/') ? 200 : 403, {}, ''];
}

/** What the measures share: one Postgres, the bundles, and the input. */
export class Bench {
  folder = mkdtempSync(join(tmpdir(), 'wormhole-bench-'));
  bundles = writeBundles(this.folder);
  #inputs = new Map();
  #running = [];
  #settings;

  constructor({ changes, runs, postgres = [] }) {
    this.#settings = postgres;
    this.changes = changes;
    this.runs = runs;
  }

  async open() {
    this.postgres = await startPostgres({ settings: ['track_commit_timestamp=on', ...this.#settings] });
    this.receiver = await startReceiver(answerAsServices);
    this.services = `http://127.0.0.1:${this.receiver.port}`;
    this.client = new pg.Client(this.postgres.url);
    await this.client.connect();
    await this.client.query(SPARK_STAGING);
  }

  async close() {
    await this.stopContenders();
    this.receiver?.stop();
    await this.client?.end();
    await this.postgres?.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** A workload, with the table that the floor makes of it. Every contender must make the same. */
  async input(name = 'main', differences = {}) {
    if (!this.#inputs.has(name)) {
      const workload = { changes: this.changes, ...(differences.generate ? {} : UMS), ...differences };
      const floor = writeFloor(join(this.folder, name), workload);
      await emptyTable(this.client);
      await runFloor(this.postgres.url, floor);
      const [table, liveRows] = [await fingerprint(this.client), await liveFingerprint(this.client)];
      this.#inputs.set(name, this.#withEvents({ name, workload, floor, table, liveRows }));
    }
    return this.#inputs.get(name);
  }

  /** All encodings have one floor. */
  async debezium(encoding) {
    const { floor, table, liveRows } = await this.input('floor', debeziumWorkload(encoding));
    const workload = { changes: this.changes, ...debeziumWorkload(encoding) };
    return getOrCreate(this.#inputs, encoding, () =>
      this.#withEvents({ name: encoding, workload, floor, table, liveRows }),
    );
  }

  /** The events are written when they are first needed. */
  #withEvents(input) {
    let events = null;
    const get = () => (events ??= writeEvents(join(this.folder, input.name), input.workload));
    return Object.defineProperty(input, 'events', { get });
  }

  /** The parts of a manifest that read Debezium in this encoding. */
  readingDebezium(encoding) {
    return {
      sources: [debeziumSource(encoding)],
      instances: [{ system: 'registry', name: 'schemas', url: this.services }],
    };
  }

  floor(input) {
    return this.filling(input, () => runFloor(this.postgres.url, input.floor));
  }

  /** Warm functions, one for each partition, that are handed the input's events. */
  async functions(input, parts) {
    const [{ events }, lambdas] = [input, (await this.deploy('stream', parts)).start(2)];
    return this.filling(input, () => lambdas.invoke(events));
  }

  /** The same messages, one to a line. */
  lines(input) {
    const folder = join(this.folder, `${input.name}-lines`);
    input.lines ??= { folder, paths: writeLines(folder, input.workload) };
    return input.lines;
  }

  manifest({ instances = [], ...parts } = {}) {
    const postgres = { system: 'postgresql', name: 'dw', url: this.postgres.url };
    return { project: 'bench', instances: [postgres, ...instances], flows: [flowOf('orders')], ...parts };
  }

  async deploy(bundle, parts, { memoryMb, bucket = { endpoint: this.services, name: 'absent' } } = {}) {
    return this.untilMeasured(
      await deployStream(this.bundles[bundle], this.manifest(parts), { memoryMb, bucket }),
    );
  }

  spark() {
    return this.untilMeasured(startSpark(this.postgres.url, this.folder));
  }

  untilMeasured(server) {
    this.#running.push(server);
    return server;
  }

  async stopContenders() {
    for (const server of this.#running.splice(0).reverse()) await server.stop();
  }

  /** A run that starts from an empty table, and has to leave the right one. */
  filling(input, run, moreColumns) {
    return async () => {
      await emptyTable(this.client, moreColumns);
      const result = await run();
      assert.equal(await fingerprint(this.client), input.table, 'A contender left a wrong table.');
      return result;
    };
  }

  /**
   * The median of each figure of each contender. They take turns, so that a slow spell of the machine
   * falls on all of them.
   */
  async medians(contenders, { warmUps = 1 } = {}) {
    const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
    for (let round = -warmUps; round < this.runs; round++) {
      for (const [name, run] of Object.entries(contenders)) {
        const result = await run();
        if (round >= 0) results[name].push(result);
      }
    }
    return Object.fromEntries(Object.entries(results).map(([name, runs]) => [name, medianOf(runs)]));
  }
}

function medianOf(runs) {
  const figures = Object.keys(runs[0]).filter((figure) => typeof runs[0][figure] === 'number');
  const valuesOf = (figure) => runs.map((run) => run[figure]);
  return Object.fromEntries(figures.map((figure) => [figure, percentile(valuesOf(figure), 50)]));
}

export function percentile(values, percent) {
  return values.toSorted((left, right) => left - right)[Math.floor((values.length * percent) / 100)];
}
