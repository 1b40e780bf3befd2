import { LRUCache } from 'lru-cache';
import { at, getOrCreate } from '../../core/collections.ts';
import { ConfigurationError, Misfit } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { ACTIVE_FIELD, ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex, type DataType, typeName } from '../../core/values/types.ts';
import { declaredType } from '../../spec/view.ts';
import { partsOf } from '../../sql/check.ts';
import { nodesOf, type Plan, type Scan } from '../../sql/plan/plan.ts';
import type { Query } from '../../sql/syntax/ast.ts';
import { functionsWith } from '../../sql/udfs/functions.ts';
import { type BoundView, KeysError, ViewQuery } from '../../sql/view/bind-view.ts';
import { type Retention, retentionOf } from '../../sql/view/retention.ts';
import { contentId } from '../../storage/stored-format.ts';
import {
  type Head,
  hasWholeRows,
  type InputSpec,
  type QuerySpec,
  type QueryTable,
  type StoredInput,
  type ViewSpec,
} from './head.ts';
import { ACTIVE_COLUMN, ROW_PLACES } from './input-rows.ts';
import { WAITING } from './standing.ts';

/** Binds a view's query to what is known of its inputs. */

export interface ViewPlan {
  readonly bound: BoundView;
  readonly tables: readonly QueryTable[];
  /** Equal for plans that store the same, however many columns their inputs have that they do not use. */
  readonly signature: string;
  readonly retention?: Retention;
}

export type KnownInputs = Readonly<
  Record<string, Pick<StoredInput, 'table' | 'keys' | 'columns' | 'isSparse'>>
>;

const SYSTEM_COLUMNS = [
  { name: ID_FIELD, type: { kind: 'long' }, from: ROW_PLACES.version },
  { name: TIME_FIELD, type: { kind: 'datetime' }, from: ROW_PLACES.time },
] as const;

/** The key of an event, which no query can name. */
const POSITION = {
  name: '\0position',
  type: { kind: 'string' },
  from: ROW_PLACES.id,
  isHidden: true,
} as const;

export class Plans {
  readonly #plans = new LRUCache<string, Promise<ViewPlan>>({ max: 8 });
  readonly #secrets: Secrets | undefined;

  constructor(secrets: Secrets | undefined) {
    this.#secrets = secrets;
  }

  /** @throws ConfigurationError */
  of(query: QuerySpec, tables: readonly QueryTable[], open: readonly string[] = []): Promise<ViewPlan> {
    return getOrCreate(this.#plans, JSON.stringify([query, tables, open]), async () =>
      bindGuessing(await parse(query, tables, this.#secrets), query, tables, open),
    );
  }

  /** The plan that the view is to have, or why it can have none yet. */
  async wanted({ wanted, inputs }: Head): Promise<ViewPlan | Misfit> {
    const namesWhere = (test: (input: InputSpec, stored: StoredInput) => unknown): string[] =>
      wanted.inputs.flatMap((input) => (test(input, inputs[input.id] as StoredInput) ? input.name : []));
    const unseen = namesWhere((input, stored) => !input.columns && !hasWholeRows(stored));
    if (unseen.length > 0) return waitingFor(unseen, 'columns');
    const unkeyed = namesWhere((input, stored) => input.history && !stored.keys?.length);
    if (unkeyed.length > 0) return waitingFor(unkeyed, 'keys');
    try {
      return await this.of(
        wanted.query,
        tablesOf(wanted, inputs),
        namesWhere((input, stored) => !input.columns && stored.isSparse),
      );
    } catch (error) {
      if (!(error instanceof ConfigurationError)) throw error;
      const keyless = namesWhere((_, stored) => !stored.keys);
      return error instanceof KeysError && keyless.length > 0
        ? waitingFor(keyless, 'keys')
        : new Misfit('INVALID_FLOW', error.message, { cause: error });
    }
  }
}

function waitingFor(inputs: readonly string[], setting: string): Misfit {
  const names = inputs.map((name) => `"${name}"`).join(' and ');
  return new Misfit(
    WAITING,
    `The view waits for a first message of ${names}, to learn its ${setting}. To start without one, give the input "${setting}".`,
  );
}

export async function parse(
  { sql, udfs }: QuerySpec,
  tables: readonly { readonly name: string }[],
  secrets?: Secrets,
): Promise<ViewQuery> {
  return ViewQuery.parse(
    sql,
    tables.map(({ name }) => name),
    await functionsWith(udfs, sql, secrets),
  );
}

export function tablesOf({ inputs, query }: ViewSpec, known: KnownInputs): QueryTable[] {
  return inputs.map((input) => {
    const { table = '', keys = input.keys, columns: learnt = [] } = known[input.id] ?? {};
    const system = SYSTEM_COLUMNS.filter(
      ({ name }) => input.history || query.sql.toLowerCase().includes(name),
    );
    const placed = (name: string, type: DataType): QueryTable['columns'][number] => {
      const index = columnIndex(learnt, name);
      return { name, type, from: index < 0 ? undefined : ROW_PLACES.columns + index };
    };
    const own = input.columns
      ? Object.entries(input.columns).map(([name, type]) => placed(name, declaredType(type) as DataType))
      : learnt
          .filter(({ name }) => name !== ACTIVE_FIELD)
          .map((column) => ({ ...column, ...placed(column.name, column.type) }));
    const unlisted = (keys ?? []).filter((key) => columnIndex(own, key) < 0);
    const ofKeys = unlisted.map((key) =>
      placed(key, learnt[columnIndex(learnt, key)]?.type ?? { kind: 'null' }),
    );
    const ofKind = input.history
      ? [placed(ACTIVE_FIELD, ACTIVE_COLUMN.type)]
      : keys?.length === 0
        ? [POSITION]
        : [];
    const columns = [...own, ...ofKeys, ...system, ...ofKind];
    const names = input.history ? keys && [...keys, ID_FIELD] : keys?.length === 0 ? [POSITION.name] : keys;
    return {
      name: input.name,
      stored: table,
      columns,
      key: names?.map((name) => columnIndex(columns, name)),
      isHistory: input.history,
    };
  });
}

/** An `open` table may have any column that the query asks of it, which is null until a message has it. @throws ConfigurationError */
export function bindGuessing(
  query: ViewQuery,
  { timeZone, keys, isRetained }: Pick<QuerySpec, 'timeZone' | 'isRetained'> & { keys?: readonly string[] },
  given: readonly QueryTable[],
  open: readonly string[],
): ViewPlan {
  for (let tables = given; ; ) {
    try {
      const scans = tables.map(
        ({ name, columns, key, isHistory }): Scan => ({ kind: 'scan', table: name, columns, key, isHistory }),
      );
      const bound = query.bind(scans, TimeZone.named(timeZone) ?? TimeZone.UTC, keys);
      return {
        bound,
        tables,
        signature: signatureOf(bound, tables),
        retention: isRetained ? retentionOf(bound.plan, bound.keys) : undefined,
      };
    } catch (error) {
      const name = error instanceof ConfigurationError ? error.missingColumn : undefined;
      const owner =
        name &&
        ownerOf(
          name,
          query.query,
          tables.filter((table) => open.includes(table.name) && columnIndex(table.columns, name) < 0),
        );
      if (!owner) throw error;
      tables = tables.with(tables.indexOf(owner), {
        ...owner,
        columns: [...owner.columns, { name, type: { kind: 'null' } }],
      });
    }
  }
}

/** The table before whose name or alias the query writes the column, or else the only one that it can be of. */
function ownerOf(column: string, query: Query, candidates: readonly QueryTable[]): QueryTable | undefined {
  const [parts, isIt] = [partsOf(query), (name = ''): boolean => name.toLowerCase() === column.toLowerCase()];
  const qualifiers = parts.flatMap((part) =>
    part.kind === 'name' && isIt(part.parts[1]) ? at(part.parts, 0).toLowerCase() : [],
  );
  const named = parts.flatMap((part) =>
    part.kind === 'table' && qualifiers.includes((part.alias ?? part).name.toLowerCase())
      ? part.name.toLowerCase()
      : [],
  );
  const isShared = parts.some(
    (part) => part.kind === 'join' && part.using?.some((name) => isIt(name.parts[0])),
  );
  return (
    candidates.find(({ name }) => named.includes(name)) ??
    (candidates.length === 1 || isShared ? candidates[0] : undefined)
  );
}

function signatureOf({ plan: root, needs }: BoundView, tables: readonly QueryTable[]): string {
  const named = ({ columns }: Plan, positions: Iterable<number>): string[] =>
    [...positions]
      .flatMap((position) => columns[position] ?? [])
      .map(({ name, type }) => `${name} ${typeName(type)}`);
  const places = (plan: Scan): unknown => {
    const { stored, columns } = tables.find(({ name }) => name === plan.table) as QueryTable;
    return [stored, needs(plan).map((position) => columns[position]?.from)];
  };
  const nodes = [...nodesOf(root)].map((plan) => [
    plan.kind,
    named(plan, needs(plan)),
    plan.kind === 'scan' && places(plan),
    'ties' in plan && named(plan.input, plan.ties?.reads ?? []),
  ]);
  return contentId(JSON.stringify(nodes));
}
