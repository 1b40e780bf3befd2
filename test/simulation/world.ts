import { setImmediate } from 'node:timers/promises';
import { Outage } from '../../shared/core/errors.ts';
import { Connections } from '../../shared/stores/connections.ts';
import { NO_EXTENSIONS } from '../../shared/stores/extensions/host.ts';
import { PostgresSink } from '../../shared/stores/postgres/sink.ts';
import { manualClock } from '../support/platform.ts';

/**
 * S3, DynamoDB and the way to Postgres, for processes that take turns at them in a seeded order. Every
 * call can fail before or after it takes effect, and its process can crash at either point.
 */
export class World {
  clock = manualClock();
  objects = new Map();
  faultRate = 0;
  /** The services that fail every call for now. */
  down = new Set();
  /** How often each kind of fault happened, by service. */
  faults = new Map();
  #items = new Map();
  #waiting = [];

  constructor(random, client, sabotage = {}) {
    Object.assign(this, { random, client, sabotage });
  }

  /** Runs processes side by side until each has ended or crashed. Gives what each returned, or undefined. */
  async run(...processes) {
    let running = processes.length;
    const results = processes.map((process) =>
      process(this.#ports())
        .catch(() => undefined)
        .finally(() => running--),
    );
    while (running > 0) {
      await setImmediate();
      if (this.#waiting.length > 0)
        await this.#waiting.splice(this.random.below(this.#waiting.length), 1)[0]();
    }
    return Promise.all(results);
  }

  #ports() {
    const process = { hasCrashed: false };
    const call =
      (service, effect) =>
      (...args) =>
        new Promise((resolve, reject) =>
          this.#waiting.push(() =>
            this.#attempt(process, service, () => effect(...args)).then(resolve, reject),
          ),
        );
    const store = {
      sink: (target) =>
        new PostgresSink(
          target,
          call('sink', (_access, work) => this.#transaction(work)),
        ),
      close: async () => {},
    };
    return {
      objects: this.#objectStore((effect) => call('s3', effect)),
      table: this.#itemTable((effect) => call('dynamodb', effect)),
      connections: new Connections(async () => store, this.clock),
      clock: this.clock,
      logger: { info() {}, warn() {} },
      extensions: NO_EXTENSIONS,
      sizes: { unitBytes: 3000, sliceBytes: 6000 },
    };
  }

  async #attempt(process, service, effect) {
    const fault = this.random.chance(this.faultRate)
      ? this.random.pick(['fail before', 'fail after', 'crash before', 'crash after'])
      : undefined;
    const failure =
      service === 'sink'
        ? new Outage('DOWN', 'Down.', { storeDown: true, transient: this.random.chance(0.5) })
        : new Error('Down.');
    if (process.hasCrashed || this.down.has(service)) throw failure;
    if (!fault) return effect();
    this.faults.set(`${service} ${fault}`, (this.faults.get(`${service} ${fault}`) ?? 0) + 1);
    if (fault.endsWith('after')) await effect();
    process.hasCrashed = fault.startsWith('crash');
    throw failure;
  }

  async #transaction(work) {
    const { withoutGuard } = this.sabotage;
    const query = (text, values) =>
      this.client.query(
        withoutGuard ? text.replace(/\(stored\."ums_id_" is null or [^)]*\)/g, 'true') : text,
        values,
      );
    await this.client.query('begin');
    try {
      const result = await work({ query });
      await this.client.query('commit');
      return result;
    } catch (error) {
      await this.client.query('rollback');
      throw error;
    }
  }

  #objectStore(call) {
    const { objects } = this;
    const page = call((prefix, after) =>
      [...objects.keys()]
        .filter((key) => key.startsWith(prefix) && key > after)
        .sort()
        .slice(0, 20),
    );
    return {
      put: call(
        (key, body) =>
          void ((this.sabotage.withoutParking && key.startsWith('parked/')) || objects.set(key, body)),
      ),
      create: call((key, body) => !objects.has(key) && Boolean(objects.set(key, body))),
      get: call((key) => objects.get(key)),
      delete: call((key) => void objects.delete(key)),
      async *list(prefix, startAfter = '') {
        for (
          let keys = await page(prefix, startAfter);
          keys.length > 0;
          keys = keys.length < 20 ? [] : await page(prefix, keys.at(-1))
        ) {
          yield* keys.map((key) => ({ key, bytes: objects.get(key)?.length ?? 0 }));
        }
      },
    };
  }

  #itemTable(call) {
    const items = this.#items;
    const idOf = ({ partition, sort }) => `${partition} ${sort}`;
    const all = call((partition) =>
      [...items.values()].map((text) => JSON.parse(text)).filter((item) => item.partition === partition),
    );
    return {
      get: call((key) => JSON.parse(items.get(idOf(key)) ?? 'null') ?? undefined),
      putIfNewer: call(
        (item) =>
          (JSON.parse(items.get(idOf(item)) ?? '{}').version ?? -1) < item.version &&
          Boolean(items.set(idOf(item), JSON.stringify(item))),
      ),
      async *list(partition) {
        yield* await all(partition);
      },
    };
  }
}
