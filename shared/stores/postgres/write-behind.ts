import type pg from 'pg';

/** One transaction's client, whose writes the server does while the caller computes what comes next. */
export class WriteBehind {
  readonly #client: pg.ClientBase;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(client: pg.ClientBase) {
    this.#client = client;
  }

  /** Resolves once the statement has been sent. If it fails, so does whatever is asked next. */
  async send(statement: string, parameters: unknown[]): Promise<void> {
    this.#writing = (await this.idle()).query(statement, parameters);
    this.#writing.catch(() => {});
  }

  async query<Row extends pg.QueryResultRow>(statement: string, parameters?: unknown[]): Promise<Row[]> {
    return (await (await this.idle()).query<Row>(statement, parameters)).rows;
  }

  async idle(): Promise<pg.ClientBase> {
    await this.#writing;
    return this.#client;
  }
}
