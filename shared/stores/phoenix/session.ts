import { randomUUID } from 'node:crypto';
import { at } from '../../core/collections.ts';
import { Outage } from '../../core/errors.ts';
import { expired, unexpected } from './errors.ts';
import { bytesField, integerField, type Message } from './protobuf.ts';
import type { PhoenixColumn } from './types.ts';

/** The field numbers are those of Avatica's `requests.proto`, `responses.proto` and `common.proto`. */

export type Call = (request: string, fields: readonly Buffer[]) => Promise<Message>;
export type InSession = <Result>(
  work: (session: Session) => Promise<Result>,
  timeoutMs?: number,
) => Promise<Result>;
/** Each is an encoded `TypedValue`. */
export type Parameters = readonly Buffer[];
export type Row = readonly Message[];

export interface Statement {
  readonly id: number;
  /** The server wants it back whole, with its signature. */
  readonly handle: Buffer;
  readonly columns: readonly PhoenixColumn[];
  readonly parameterTypes: readonly string[];
}

/** Asks for all of a result in one frame. */
const WHOLE_RESULT = -2;
const NO_LIMIT = -1;
/** JDBC's update count for a row of a batch that failed. */
const EXECUTE_FAILED = -3n;

/**
 * One Avatica connection, for one piece of work. No id is kept for later: the server expires them, and
 * after a restart it gives a statement's number to somebody else's statement.
 */
export class Session {
  readonly #call: Call;
  readonly #id = randomUUID();
  readonly #connection = bytesField(1, this.#id);
  readonly #statements: number[] = [];

  constructor(call: Call) {
    this.#call = call;
  }

  async open(): Promise<void> {
    await this.#call('OpenConnection', [this.#connection]).catch((error: unknown) => {
      // The request arrived twice.
      if (!(error instanceof Outage && error.detail?.includes(`already exists: ${this.#id}`))) throw error;
    });
  }

  /** Without it, Phoenix acknowledges an upsert and then drops it with the connection. */
  async commitEachWrite(): Promise<void> {
    const [isDirty, autoCommit, hasAutoCommit] = [1, 2, 7];
    const properties = [isDirty, autoCommit, hasAutoCommit].map((field) => integerField(field, 1));
    const reply = await this.#call('ConnectionSync', [this.#connection, bytesField(2, properties)]);
    if (!reply.message(1).flag(autoCommit)) throw unexpected('does not confirm autocommit');
  }

  /** The names are patterns, so other tables' columns may come too. */
  async columnsLike(schema: string, table: string): Promise<{ columns: PhoenixColumn[]; rows: Row[] }> {
    const [hasSchema, hasTable] = [integerField(7, 1), integerField(8, 1)];
    const fields = [
      bytesField(2, schema),
      bytesField(3, table),
      bytesField(5, this.#id),
      hasSchema,
      hasTable,
    ];
    const result = await this.#call('Columns', fields);
    this.#statements.push(result.integer(2));
    return { columns: columnsOf(result.message(4)), rows: await this.#rows(result) };
  }

  async prepare(sql: string, maxRows = NO_LIMIT): Promise<Statement> {
    const reply = await this.#call('Prepare', [
      this.#connection,
      bytesField(2, sql),
      integerField(4, maxRows),
    ]);
    const [id, signature] = [reply.message(1).integer(2), reply.message(1).message(3)];
    this.#statements.push(id);
    const parameterTypes = signature.messages(3).map((parameter) => parameter.text(5));
    return { id, handle: reply.bytes(1), columns: columnsOf(signature), parameterTypes };
  }

  async query(statement: Statement, parameters: Parameters): Promise<Row[]> {
    return this.#rows(await this.execute(statement, parameters));
  }

  async define(sql: string): Promise<void> {
    await this.execute(await this.prepare(sql), []);
  }

  async executeBatch({ id }: Statement, rows: readonly Parameters[]): Promise<void> {
    const updates = rows.map((row) =>
      bytesField(
        3,
        row.map((value) => bytesField(1, [value])),
      ),
    );
    const reply = await this.#call('ExecuteBatch', [this.#connection, integerField(2, id), ...updates]);
    if (reply.flag(4)) throw expired();
    const counts = reply.packed(3);
    if (counts.length !== rows.length || counts.includes(EXECUTE_FAILED))
      throw unexpected('does not confirm every row');
  }

  /** After a refusal, so that the refused row cannot go along with the next one and fail that too. */
  async discardPending(): Promise<void> {
    await this.#call('Rollback', [this.#connection]);
  }

  /** Everything is committed by now, and the server expires whatever is left open. */
  async close(): Promise<void> {
    try {
      for (const id of this.#statements)
        await this.#call('CloseStatement', [this.#connection, integerField(2, id)]);
      await this.#call('CloseConnection', [this.#connection]);
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
    }
  }

  async execute({ handle }: Statement, parameters: Parameters): Promise<Message> {
    const reply = await this.#call('Execute', [
      bytesField(1, [handle]),
      ...parameters.map((value) => bytesField(2, [value])),
      integerField(3, WHOLE_RESULT),
      integerField(4, 1),
      integerField(5, WHOLE_RESULT),
    ]);
    if (reply.flag(2)) throw expired();
    return at(reply.messages(1), 0);
  }

  async #rows(result: Message): Promise<Row[]> {
    const rows: Row[] = [];
    for (let frame = result.message(5); ; frame = await this.#fetch(result.integer(2), rows.length)) {
      const more = frame.messages(3);
      for (const row of more) rows.push(row.messages(1).map((cell) => cell.message(4)));
      if (frame.flag(2)) return rows;
      if (more.length === 0) throw unexpected('has neither rows nor an end');
    }
  }

  async #fetch(id: number, offset: number): Promise<Message> {
    const position = [this.#connection, integerField(2, id), integerField(3, offset)];
    const reply = await this.#call('Fetch', [...position, integerField(5, WHOLE_RESULT)]);
    if (reply.flag(2) || reply.flag(3)) throw expired();
    return reply.message(1);
  }
}

function columnsOf(signature: Message): PhoenixColumn[] {
  return signature
    .messages(1)
    .map((column) => ({ name: column.text(9), typeName: column.message(20).text(2) }));
}
