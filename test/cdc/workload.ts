import { setTimeout } from 'node:timers/promises';
import { seededRandom } from '../support/random.ts';
import { insertStatement, ROWS, TABLES } from './shop.ts';

const WRITERS = 3;
/** Half of all changes are to so few rows that transactions wait for each other. */
const HOT_ROWS = 6;
/** A key that is taken, and a deadlock, in Postgres and in MySQL. One that InnoDB cannot see ends as a timeout. */
const EXPECTED_ERRORS = ['23505', '40P01', 'ER_DUP_ENTRY', 'ER_LOCK_DEADLOCK', 'ER_LOCK_WAIT_TIMEOUT'];

const pairs = (values, separator) =>
  Object.entries(values)
    .map(([name, value]) => `${name} = ${value}`)
    .join(separator);

/** The statements of each kind of change. */
function changesTo(table, random) {
  const { key, small, large } = ROWS[table];
  const anyRow = () => random.below(random.chance(0.5) ? HOT_ROWS : TABLES[table].rows * 1.2);
  const number = anyRow();
  const where = `where ${pairs(key(number), ' and ')}`;
  const update = (values) => `update ${table} set ${pairs(values, ', ')} ${where}`;
  const [insert, remove] = [insertStatement(table, [number], random), `delete from ${table} ${where}`];
  // Without REPLICA IDENTITY FULL, no message has the large value of a row whose key changes.
  const moved = { ...key(anyRow()), ...(table === 'products' && large(random)) };
  return {
    insert: [insert],
    update: [update(small(random))],
    'update of the large value': [update({ ...small(random), ...large(random) })],
    'several updates': [1, 2, 3].map(() => update(small(random))),
    delete: [remove],
    'delete and insert': [remove, insert],
    'update and delete': [update(small(random)), remove],
    'key change': [update(moved)],
  };
}

/** Concurrent transactions on one database. The seed fixes each writer's statements, but not how they interleave. */
export class Workload {
  /** How many of each kind of change were committed and met a row. */
  committed = new Map();
  #writers = [];
  #isRunning = false;

  constructor(database, seed) {
    this.database = database;
    this.randoms = Array.from({ length: WRITERS }, (_, writer) => seededRandom(seed * 100 + writer));
  }

  start() {
    this.#isRunning = true;
    this.#writers = this.randoms.map((random) => this.#write(random));
  }

  async stop() {
    this.#isRunning = false;
    await Promise.all(this.#writers);
  }

  async #write(random) {
    const connection = await this.database.connect();
    try {
      while (this.#isRunning) {
        await this.#transact(connection, random);
        await setTimeout(random.below(80));
      }
    } finally {
      await connection.end();
    }
  }

  async #transact(connection, random) {
    const steps = Array.from({ length: 1 + random.below(3) }, () => ({
      change: random.pick(Object.entries(changesTo(random.pick(Object.keys(TABLES)), random))),
      pauseMs: random.below(25),
    }));
    const kinds = [];
    try {
      await connection.run('begin');
      for (const { change, pauseMs } of steps) {
        for (const statement of change[1]) {
          if ((await connection.run(statement)) > 0) kinds.push(change[0]);
          await setTimeout(pauseMs);
        }
      }
      await connection.run('commit');
    } catch (error) {
      if (!EXPECTED_ERRORS.includes(error.code)) throw error;
      return connection.run('rollback');
    }
    for (const kind of kinds) this.committed.set(kind, (this.committed.get(kind) ?? 0) + 1);
  }
}
