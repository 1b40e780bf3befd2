import { randomUUID } from 'node:crypto';
import { at } from '../../core/collections.ts';
import { Misfit, Outage } from '../../core/errors.ts';
import { decode, type Frame, type ResultSet, type Signature, type TypedValue } from './avatica.ts';
import { expired, unexpected } from './errors.ts';
import { isTemporal, type PhoenixColumn, writeValue } from './types.ts';

/** The request's name is without `Request`. */
export type Call = <Reply>(request: string, fields: object) => Promise<Reply>;
export type InSession = <Result>(
  work: (session: Session) => Promise<Result>,
  timeoutMs?: number,
) => Promise<Result>;
export type Parameters = readonly Partial<TypedValue>[];
export type Row = readonly (TypedValue | null)[];

export interface Statement {
  readonly id: number;
  /** The server wants it back whole, with its signature. */
  readonly handle: Uint8Array;
  readonly columns: readonly PhoenixColumn[];
  readonly parameterTypes: readonly string[];
}

/** Asks for all of a result in one frame. */
const WHOLE_RESULT = -2;
const NO_LIMIT = -1;
/** JDBC's update count for a row of a batch that failed. */
const EXECUTE_FAILED = '-3';

/** One in each season, since a zone may agree with UTC for half of the year. */
const ZONE_SAMPLES = ['2024-01-15', '2024-07-15'];

/**
 * One Avatica connection, for one piece of work. No id is kept for later: the server expires them, and
 * after a restart it gives a statement's number to somebody else's statement.
 */
export class Session {
  readonly #call: Call;
  readonly #id = randomUUID();
  readonly #statements: number[] = [];
  #isZoneChecked = false;

  constructor(call: Call) {
    this.#call = (request, fields) => call(request, { connection: this.#id, ...fields });
  }

  async open(): Promise<void> {
    await this.#call('OpenConnection', {}).catch((error: unknown) => {
      // The request arrived twice.
      if (!(error instanceof Outage && error.detail?.includes(`already exists: ${this.#id}`))) throw error;
    });
  }

  /** Without it, Phoenix acknowledges an upsert and then drops it with the connection. */
  async commitEachWrite(): Promise<void> {
    const properties = { isDirty: true, autoCommit: true, hasAutoCommit: true };
    const reply = await this.#call<{ properties: typeof properties | null }>('ConnectionSync', {
      properties,
    });
    if (!reply.properties?.autoCommit) throw unexpected('does not confirm autocommit');
  }

  /** Avatica shifts each date and timestamp that it is sent by the server's time zone. @throws Misfit */
  async requireUtc(): Promise<void> {
    if (this.#isZoneChecked) return;
    this.#isZoneChecked = true;
    const conditions = ZONE_SAMPLES.map((day) => `CAST(${Date.parse(day)} AS TIMESTAMP) = ?`);
    const column = { name: 'sample', typeName: 'TIMESTAMP' };
    const [row] = await this.query(
      await this.prepare(`SELECT ${conditions.join(' AND ')}`),
      ZONE_SAMPLES.map((day) => writeValue(`${day} 00:00:00.000000`, column)),
    );
    if (row?.[0]?.flag) return;
    throw new Misfit(
      'WRONG_TIME_ZONE',
      'The Query Server does not run in UTC, so it would shift dates and times. Start it with -Duser.timezone=UTC.',
    );
  }

  /** The names are patterns, so other tables' columns may come too. */
  async columnsLike(schema: string, table: string): Promise<{ columns: PhoenixColumn[]; rows: Row[] }> {
    const result = await this.#call<ResultSet>('Columns', { schema, table, hasSchema: true, hasTable: true });
    this.#statements.push(result.id);
    return { columns: columnsOf(result.signature), rows: await this.#rows(result) };
  }

  async prepare(sql: string, maxRows = NO_LIMIT): Promise<Statement> {
    const { handle } = await this.#call<{ handle: Uint8Array }>('Prepare', { sql, maxRows });
    const { id, signature } = decode<{ id: number; signature: Signature | null }>('Handle', handle);
    this.#statements.push(id);
    const parameterTypes = signature?.parameters.map(({ typeName }) => typeName) ?? [];
    return { id, handle, columns: columnsOf(signature), parameterTypes };
  }

  async query(statement: Statement, parameters: Parameters): Promise<Row[]> {
    return this.#rows(await this.execute(statement, parameters));
  }

  async define(sql: string): Promise<void> {
    await this.execute(await this.prepare(sql), []);
  }

  async executeBatch({ id }: Statement, rows: readonly Parameters[]): Promise<void> {
    if (rows.some((parameters) => parameters.some(isTemporal))) await this.requireUtc();
    const request = { id, updates: rows.map((parameters) => ({ parameters })) };
    const { counts, isExpired } = await this.#call<{ counts: string[]; isExpired: boolean }>(
      'ExecuteBatch',
      request,
    );
    // Avatica leaves the flag out of a batch's reply. A statement that it has forgotten just gives no counts.
    if (isExpired || counts.length === 0) throw expired();
    if (counts.length !== rows.length || counts.includes(EXECUTE_FAILED))
      throw unexpected('does not confirm every row');
  }

  /** After a refusal, so that the refused row cannot go along with the next one and fail that too. */
  async discardPending(): Promise<void> {
    await this.#call('Rollback', {});
  }

  /** Everything is committed by now, and the server expires whatever is left open. */
  async close(): Promise<void> {
    try {
      for (const id of this.#statements) await this.#call('CloseStatement', { id });
      await this.#call('CloseConnection', {});
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
    }
  }

  async execute({ handle }: Statement, parameters: Parameters): Promise<ResultSet> {
    if (parameters.some(isTemporal)) await this.requireUtc();
    const request = {
      handle,
      parameters,
      hasParameters: true,
      frameSize: WHOLE_RESULT,
      formerFrameSize: WHOLE_RESULT,
    };
    const { results, isExpired } = await this.#call<{ results: ResultSet[]; isExpired: boolean }>(
      'Execute',
      request,
    );
    if (isExpired) throw expired();
    return at(results, 0);
  }

  async #rows({ id, frame: first }: ResultSet): Promise<Row[]> {
    const rows: Row[] = [];
    for (let frame = first; ; frame = await this.#fetch(id, rows.length)) {
      for (const { cells } of frame?.rows ?? []) rows.push(cells.map(({ value }) => value));
      if (frame?.isLast) return rows;
      if (!frame?.rows.length) throw unexpected('has neither rows nor an end');
    }
  }

  async #fetch(id: number, offset: number): Promise<Frame | null> {
    type Reply = { frame: Frame | null; isExpired: boolean; lacksResults: boolean };
    const reply = await this.#call<Reply>('Fetch', { id, offset, frameSize: WHOLE_RESULT });
    if (reply.isExpired || reply.lacksResults) throw expired();
    return reply.frame;
  }
}

function columnsOf(signature: Signature | null): PhoenixColumn[] {
  return signature?.columns.map(({ label, type }) => ({ name: label, typeName: type?.name ?? '' })) ?? [];
}
