import { at } from '../../core/collections.ts';
import { ConfigurationError } from '../../core/errors.ts';
import { ACTIVE_FIELD, SYSTEM_FIELDS } from '../../core/row.ts';
import { suggestion } from '../../core/suggest.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex } from '../../core/values/types.ts';
import { emptyContext } from '../bind/alone.ts';
import { CLOCKS } from '../bind/clock-rules.ts';
import { bindResult } from '../bind/result.ts';
import { functionsIn, partsOf, requireKnownNames } from '../check.ts';
import { NotForViews } from '../errors.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import { LIMITS } from '../limits.ts';
import { columnTerms, project } from '../plan/build.ts';
import { inputsOf, nodesOf, type Plan, type Scan } from '../plan/plan.ts';
import type { Execution } from '../run/execution.ts';
import { requireHashedSecrets } from '../secret-check.ts';
import type { Query, Subquery } from '../syntax/ast.ts';
import { parseQuery } from '../syntax/parse.ts';
import { volatileIn } from '../warnings.ts';
import { areUnique, keyColumns } from './dependencies.ts';
import { historyOf } from './history-table.ts';
import { type Needs, needsIn, withoutUnused } from './needs.ts';
import { Rewriter } from './rewrite.ts';

type Functions = ReadonlyMap<string, FunctionDefinition>;

/** A view's query, bound to its inputs' columns. */
export interface BoundView {
  readonly plan: Plan;
  readonly needs: Needs;
  /** The positions of the sink's keys among the plan's columns. */
  readonly keys: readonly number[];
  readonly execution: Execution;
  /** Loads what its functions need. */
  prepare(): Promise<unknown>;
}

/** The sink's keys do not suit the query. */
export class KeysError extends ConfigurationError {}

export class MissingKey extends KeysError {}

/** A view's query, checked as far as it can be without its inputs' columns. */
export class ViewQuery {
  readonly query: Query;
  readonly #functions: Functions;

  private constructor(query: Query, functions: Functions) {
    this.query = query;
    this.#functions = functions;
  }

  /** @throws SqlError */
  static async parse(sql: string, tableNames: readonly string[], functions: Functions): Promise<ViewQuery> {
    const query = await parseQuery(sql);
    requireKnownNames(query, tableNames, functions);
    requireHashedSecrets(query, functions);
    for (const part of partsOf(query)) {
      const name =
        (part.kind === 'cast' || (part.kind === 'call' && !CLOCKS.includes(part.name))) &&
        volatileIn(part, functions);
      const fix = "Use a column, such as ums_ts_, or compute it once in the input's steps.";
      if (name)
        throw new NotForViews(
          `${name} can give another result each time, so the view would have no one answer. ${fix}`,
          part.at,
        );
    }
    return new ViewQuery(query, functions);
  }

  /** Without `sinkKeys`, nothing is proved of them. @throws ConfigurationError */
  bind(tables: readonly Scan[], timeZone: TimeZone, sinkKeys: readonly string[] | undefined): BoundView {
    const context = emptyContext(timeZone, this.#functions);
    const bound = bindResult(this.query, {
      ...context,
      tables: new Map(
        tables.map((scan) => [scan.table, scan.isHistory ? historyOf(scan, this.query.at) : scan]),
      ),
      joinSubquery: refuseSubquery,
    });
    requireSmall(bound, this.query);
    const rewritten = new Rewriter().rewrite(asResult(bound));
    const keys = sinkKeys ? provenKeys(rewritten, sinkKeys) : [];
    const [plan, used] = [withoutUnused(rewritten), functionsIn(this.query, this.#functions)];
    return {
      plan,
      keys,
      needs: needsIn(plan),
      execution: context.execution,
      prepare: () => Promise.all(used.map((own) => own.prepare?.())),
    };
  }
}

function refuseSubquery({ at: position }: Subquery): never {
  throw new NotForViews(
    'In a view, a subquery cannot stand here. Move it to "where" or to the select list, or join it as a table.',
    position,
  );
}

/** A `with` table counts for each use, as it does in the proof of the keys. */
function requireSmall(root: Plan, { at: position }: Query): void {
  const sizes = new Map<Plan, number>();
  for (const plan of nodesOf(root))
    sizes.set(
      plan,
      inputsOf(plan).reduce((size, input) => size + (sizes.get(input) ?? 0), 1),
    );
  if ((sizes.get(root) ?? 0) > LIMITS.viewNodes)
    throw new NotForViews(
      `The plan has over ${LIMITS.viewNodes} parts, counting a table for each use. Split it into views that pass their rows through Kafka.`,
      position,
    );
}

/** A view gives its rows system fields of its own. */
function asResult(plan: Plan): Plan {
  const outputs = columnTerms(plan).map((term, index) => {
    const column = at(plan.columns, index);
    return { name: column.name.toLowerCase(), term: { ...term, column } };
  });
  const repeated = outputs.find(({ name }, index) => columnIndex(outputs, name) !== index);
  if (repeated)
    throw new ConfigurationError(
      `Two of the query's columns are named "${repeated.name}". Rename one with "as".`,
    );
  return project(
    plan,
    outputs.filter(({ name }) => !SYSTEM_FIELDS.includes(name) && name !== ACTIVE_FIELD),
  );
}

function provenKeys(plan: Plan, names: readonly string[]): number[] {
  const all = plan.columns.map(({ name }) => name);
  const missing = names.find((name) => columnIndex(plan.columns, name) < 0);
  if (missing)
    throw new MissingKey(
      `The sink's key "${missing}" is not among the query's columns.${suggestion(missing, all)}`,
    );
  const keys = names.map((name) => columnIndex(plan.columns, name));
  if (areUnique(plan, keys)) return keys;
  const unique = keyColumns(plan)?.map((position) => at(all, position));
  throw new KeysError(
    `Several of the query's rows can have the same ${names.join(', ')}. ${unique ? `Use keys: [${unique.join(', ')}].` : howToGetKeys(plan)}`,
  );
}

function howToGetKeys(plan: Plan): string {
  if ([...nodesOf(plan)].some((node) => node.kind === 'sequence' && node.name === 'match_recognize'))
    return `Measure the key of a match's first row, as in first(id). With "after match skip past last row", that of any of its rows will do.`;
  return `No set of its columns is sure to be unique. Select each input's keys, a position from posexplode and a constant that tells the sides of "union all" apart. Or use "group by" or "distinct".`;
}
