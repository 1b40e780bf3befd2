import type pg from 'pg';
import { at, concatenated, lastResult } from '../../core/collections.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { type Comparison, uncompared } from '../sink.ts';
import type { Field, Layout, Rows } from '../sql/dialect.ts';
import { BulkWrite } from './bulk-write.ts';
import { OUTPUT_SETTINGS, storedText, unpadded } from './read-values.ts';
import { compareStatement } from './statements.ts';

/** What the statement says of the rows that it found, with a list for each fact. */
type Facts = [
  ordinals: number[] | null,
  versions: (string | null)[],
  lives: (boolean | null)[],
  differences: string[],
  places: (string | null)[],
  cells?: (string | null)[][],
];

type Answer = Comparison & { readonly ordinal: number };

/** With `time`, each stored row's values are given too. */
export async function compare(
  client: pg.ClientBase,
  { table, fields }: Layout,
  rows: Rows,
  time: TimeSettings | undefined,
  withPlace: boolean,
): Promise<Comparison[]> {
  if (time || withPlace) await client.query(OUTPUT_SETTINGS);
  const answersIn = answerReader(fields, time);
  const reading = new BulkWrite<Answer>(
    client,
    compareStatement(table, fields, time !== undefined, withPlace),
    fields,
    (found: readonly { readonly facts: Facts }[]) => concatenated(found.map(({ facts }) => answersIn(facts))),
  );
  const { failed } = await reading.run(rows);
  return rows.changes.map((change) => reading.answers.get(change) ?? uncompared(failed.get(change)));
}

function answerReader(fields: readonly Field[], time: TimeSettings | undefined): (facts: Facts) => Answer[] {
  const namesOf = lastResult((indexes: string) =>
    indexes ? indexes.split(' ').map((index) => at(fields, Number(index)).name) : [],
  );
  const valuesOf = (cells: readonly (string | null)[], own: TimeSettings): Record<string, string | null> =>
    Object.fromEntries(
      fields.map(({ name, column }, index) => [
        name.toLowerCase(),
        storedText(cells[index] ?? null, column.baseType, own),
      ]),
    );
  const versionIn = lastResult(versionOf);
  return ([ordinals, versions, lives, differences, places, cells = []]) =>
    (ordinals ?? []).map((ordinal, index) => ({
      ordinal,
      kind: 'stored',
      version: versionIn(versions[index] ?? null),
      isLive: lives[index] === true,
      differing: namesOf(at(differences, index)),
      values: time && valuesOf(at(cells, index), time),
      place: unpadded(places[index]),
    }));
}

function versionOf(text: string | null): bigint | null {
  return text === null ? null : BigInt(text.includes('.') ? text.replace(/\.0*$/, '') : text);
}
