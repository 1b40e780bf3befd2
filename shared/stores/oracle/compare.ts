import type { Change } from '../../core/changes/change.ts';
import { chunks } from '../../core/collections.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { type Comparison, uncompared } from '../sink.ts';
import type { Field, Layout, Rows } from '../sql/dialect.ts';
import { storedText } from '../sql/read-values.ts';
import { bindType, canonical, placeholder, selection } from './binds.ts';
import type { Binds, BindValue, Client } from './client.ts';
import { type BoundRow, encode } from './encode.ts';
import { quoteName } from './names.ts';

type Texts = readonly (string | null)[];

/** An "in" list takes at most 1,000. */
export const KEYS_PER_READ = 500;

export async function compare(
  client: Client,
  layout: Layout,
  { changes }: Rows,
  valuesIn: TimeSettings | undefined,
): Promise<Comparison[]> {
  const { fields } = layout;
  const textsOf = (values: readonly BindValue[]): Texts =>
    fields.map(({ column }, index) => canonical(column, values[index] ?? null));
  const keyOf = (texts: Texts): string => JSON.stringify(texts.filter((_, index) => fields[index]?.isKey));
  const { rows, failed } = await encode(client, fields, changes);
  const answers = new Map<Change, Comparison>();
  for (const chunk of chunks(rows, KEYS_PER_READ)) {
    const found = (await readStored(client, layout, chunk)).map(textsOf);
    const byKey = new Map(found.map((texts) => [keyOf(texts), texts]));
    for (const { change, values } of chunk) {
      const given = textsOf(values);
      const stored = byKey.get(keyOf(given));
      if (stored) answers.set(change, comparison(fields, given, stored, valuesIn));
    }
  }
  return changes.map((change) => answers.get(change) ?? uncompared(failed.get(change)));
}

function readStored(
  client: Client,
  { table, fields }: Layout,
  rows: readonly BoundRow[],
): Promise<BindValue[][]> {
  const keys = fields.flatMap(({ isKey, column }, index) => (isKey ? { column, index } : []));
  const binds: Binds = {};
  const tuples = rows.map(({ values }, ordinal) => {
    const parts = keys.map(({ column, index }) => {
      const name = `k${ordinal}_${index}`;
      binds[name] = { type: bindType(column, []), val: values[index] ?? null };
      return placeholder(column, name);
    });
    return `(${parts})`;
  });
  const selected = fields.map(({ column }) => selection(column.baseType, quoteName(column.name)));
  const names = keys.map(({ column }) => quoteName(column.name));
  return client.rows(`select ${selected} from ${table.sqlName} where (${names}) in (${tuples})`, binds);
}

function comparison(
  fields: readonly Field[],
  given: Texts,
  stored: Texts,
  time: TimeSettings | undefined,
): Comparison {
  const version = stored[fields.findIndex(({ isVersion }) => isVersion)];
  const values =
    time &&
    fields.map(({ name, column }, index) => [
      name.toLowerCase(),
      storedText(column, stored[index] ?? null, time),
    ]);
  return {
    kind: 'stored',
    version: version ? BigInt(version) : null,
    isLive: stored[fields.findIndex(({ isActive }) => isActive)] === '1',
    differing: fields.filter((_, index) => given[index] !== stored[index]).map(({ name }) => name),
    ...(values && { values: Object.fromEntries(values) }),
  };
}
