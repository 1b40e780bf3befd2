import type { Change } from '../../core/changes/change.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import { misfit } from '../sql/cells.ts';
import type { Field } from '../sql/dialect.ts';
import { bindValue } from './binds.ts';
import type { BindValue, Client } from './client.ts';

export interface BoundRow {
  readonly change: Change;
  readonly values: readonly BindValue[];
}

export interface Encoded {
  readonly rows: readonly BoundRow[];
  readonly failed: Failures;
}

/** Turns changes into parameters, and sets aside those that the table would alter. */
export async function encode(
  client: Client,
  fields: readonly Field[],
  changes: readonly Change[],
): Promise<Encoded> {
  const { encoded: rows, failed } = encodeEach(changes, (change) => ({
    change,
    values: fields.map((field) => bindValue(field.column, field.text(change))),
  }));
  const foreign = await client.foreignCharacters(() => rows.flatMap(({ values }) => values));
  if (foreign.size === 0) return { rows, failed };
  for (const { change, values } of rows) {
    const field = fields.find(
      ({ column }, index) =>
        /^(varchar2|char|clob)$/.test(column.castType) && hasAny(values[index] ?? null, foreign),
    );
    const problem = "is given a character that the database's character set lacks. Make it nvarchar2.";
    if (field) failed.set(change, misfit(field.column, 'BAD_VALUE', problem));
  }
  return { rows: rows.filter(({ change }) => !failed.has(change)), failed };
}

function hasAny(value: BindValue, characters: ReadonlySet<string>): boolean {
  return typeof value === 'string' && [...value].some((character) => characters.has(character));
}
