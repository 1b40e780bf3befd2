import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../core/changes/change.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { type Comparison, uncompared } from '../sink.ts';
import type { Layout, Rows } from '../sql/dialect.ts';
import { type EncodedRow, RowWriter } from '../sql/row-writer.ts';
import type { TableColumn } from '../sql/table.ts';
import type { Client } from './client.ts';
import { isCausedByRows, rowFailure, type ServerError } from './errors.ts';
import { placeOf, umsText } from './scanning.ts';
import { canonical } from './spelling.ts';
import { readStored, type Stored, stateOf } from './stored-rows.ts';

/** Encodes rows and sets the bad ones aside as a write would, but only reads. */
export class Comparer extends RowWriter<ServerError> {
  readonly #client: Client;
  readonly #layout: Layout;
  readonly #time: TimeSettings | undefined;
  readonly #withPlace: boolean;
  readonly #answers = new Map<Change, Comparison>();

  constructor(client: Client, layout: Layout, valuesIn: TimeSettings | undefined, withPlace = false) {
    super(layout.fields);
    this.#client = client;
    this.#layout = layout;
    this.#time = valuesIn;
    this.#withPlace = withPlace;
  }

  async compare(rows: Rows): Promise<Comparison[]> {
    const { failed } = await this.run(rows);
    return rows.changes.map((change) => this.#answers.get(change) ?? uncompared(failed.get(change)));
  }

  protected override async write(changes: readonly Change[]): Promise<ServerError | undefined> {
    const rows = this.encodeAsText(changes);
    if (rows.length === 0) return undefined;
    try {
      for (const [row, stored] of await readStored(this.#client, this.#layout, rows, 'compare'))
        this.#answers.set(row.change, this.#comparison(row, stored));
      return undefined;
    } catch (error) {
      if (isCausedByRows(error)) return error;
      throw error;
    }
  }

  protected override dependsOnNeighbours(): boolean {
    return false;
  }

  protected override async failure(error: ServerError): Promise<ReturnType<typeof rowFailure>> {
    return rowFailure(error, this.#layout.fields, false);
  }

  #comparison({ cells }: EncodedRow, stored: Stored): Comparison {
    const [{ fields }, time] = [this.#layout, this.#time];
    const { version, active } = stateOf(stored);
    const differing = fields.filter(
      (field, index) =>
        !isSame(field.column, stored.get(field) ?? null, canonical(field.column, cells[index] ?? null)),
    );
    const values =
      time &&
      fields.map((field) => [
        field.name.toLowerCase(),
        umsText(field.column, stored.get(field) ?? null, time),
      ]);
    return {
      kind: 'stored',
      version,
      isLive: active === '1',
      ...(this.#withPlace && {
        place: placeOf(
          fields.flatMap((field) =>
            field.isKey ? [[field.column, stored.get(field) ?? null] as const] : [],
          ),
        ),
      }),
      differing: differing.map(({ name }) => name),
      ...(values && { values: Object.fromEntries(values) }),
    };
  }
}

/** MySQL respells JSON, and sorts its members. */
function isSame({ castType }: TableColumn, stored: string | null, cell: string | null): boolean {
  if (stored === cell || castType !== 'json' || stored === null || cell === null) return stored === cell;
  // Long integers are marked as text first, because JSON.parse would round them.
  const parse = (json: string): unknown =>
    JSON.parse(
      json.replace(/"(?:[^"\\]|\\.)*"|(?<![\d.])-?\d{16,}(?![\d.e])/gi, (token) =>
        token.startsWith('"') ? token : `{"":"${token}"}`,
      ),
    );
  try {
    return isDeepStrictEqual(parse(stored), parse(cell));
  } catch {
    return false;
  }
}
