import { at, getOrCreate, groupBy } from '../../core/collections.ts';
import { NotForViews, type Position } from '../errors.ts';
import type { Aggregate } from '../functions/definition.ts';
import { ROW_NUMBER } from '../functions/windows.ts';
import { columnTerms, equality, filter, join, reshaped } from '../plan/build.ts';
import {
  type Aggregation,
  type Match,
  type Order,
  type Plan,
  type Slice,
  type Windowing,
  withInputs,
} from '../plan/plan.ts';
import { columnTerm, conjuncts, constantTerm, readsOf, relocated, type Term, termOf } from '../plan/term.ts';
import { BOOLEAN, INT, STRING } from '../types/coercion.ts';
import { orderText } from '../types/order-text.ts';
import { boundIn, keyColumns } from './dependencies.ts';
import { rewriteJoin } from './join-order.ts';

const IN_ORDER_OF_ROWS = /^(first|last|any_value|collect_list|array_agg|listagg|string_agg)/;

/** Makes of a plan one with the same answer whose nodes a view has operators for, and whose ties are all broken. */
export class Rewriter {
  readonly #shared = new Map<Plan, Plan>();

  /** The conditions go as far down as they can, so that less is stored. */
  readonly rewrite = (plan: Plan, conditions: readonly Term[] = []): Plan => {
    switch (plan.kind) {
      case 'filter':
        return this.rewrite(plan.input, [...conjuncts(plan.condition), ...conditions]);
      case 'sort':
        return this.rewrite(plan.input, conditions);
      case 'project':
        return this.#passing(plan, conditions, (position) => plan.terms[position]?.position);
      case 'generate':
        return this.#passing(plan, conditions, (position) =>
          position < plan.input.columns.length ? position : undefined,
        );
      case 'deadline':
        return this.#passing(plan, conditions, (position) => (position === plan.slot ? undefined : position));
      case 'sequence': {
        const input = this.rewrite(plan.input);
        return filter(
          { ...plan, input, ties: plan.name === 'session_window' ? undefined : tiesOf(input) },
          conditions,
        );
      }
      case 'join':
        return rewriteJoin(plan, conditions, this.rewrite);
      case 'window':
        return filter(this.#windows(plan, conditions), conditions);
      case 'slice':
        return filter(this.rewrite(sliceAsWindow(plan)), conditions);
      case 'match':
        return this.rewrite(matchAsJoin(plan), conditions);
      case 'distinct':
        return this.rewrite({ ...plan, kind: 'aggregate', keys: columnTerms(plan), calls: [] }, conditions);
      case 'aggregate':
        return filter(this.#aggregate(plan), conditions);
      case 'shared':
        return filter(
          getOrCreate(this.#shared, plan.input, () => withInputs(plan, this.rewrite)),
          conditions,
        );
      default:
        return filter(withInputs(plan, this.rewrite), conditions);
    }
  };

  /** `sourceOf` says where the input has a column that the node only passes on. */
  #passing(
    plan: Plan,
    conditions: readonly Term[],
    sourceOf: (position: number) => number | undefined,
  ): Plan {
    const passes = ({ reads }: Term): boolean =>
      [...reads].every((position) => position >= 0 && sourceOf(position) !== undefined);
    const below = conditions
      .filter(passes)
      .map((term) => relocated(term, (position) => sourceOf(position) as number));
    return filter(
      withInputs(plan, (input) => this.rewrite(input, below)),
      conditions.filter((term) => !passes(term)),
    );
  }

  #aggregate(plan: Aggregation): Plan {
    const input = this.rewrite(plan.input);
    const calls = plan.calls.map((call) => ({ ...call, aggregate: exact(call.aggregate) }));
    const heedsOrder = calls.some(
      ({ aggregate: { running, choice } }) => !running && (!choice || choice.ofEquals),
    );
    if (calls.some(({ name }) => IN_ORDER_OF_ROWS.test(name))) requireUnsorted(plan.input, plan.at);
    return { ...plan, input, calls, ties: heedsOrder ? tiesOf(input) : undefined };
  }

  /** One node for each way in which the rows are partitioned. */
  #windows(plan: Windowing, conditions: readonly Term[]): Plan {
    const input = this.rewrite(plan.input);
    const ties = tiesOf(input);
    const [only, another] = plan.calls;
    const isRank = !another && ['row_number', 'rank'].includes(only?.name ?? '');
    const limits = conditions
      .map(boundIn)
      .flatMap((bound) => (isRank && bound && bound[0] === only?.slot ? Math.max(bound[1], 0) : []));
    const limit = Math.min(...limits) < 2 ** 31 ? Math.min(...limits) : undefined;
    const alike = groupBy(plan.calls, ({ partitionBy, slot }) =>
      partitionBy.map(({ position }) => position ?? `slot ${slot}`).join(),
    );
    return [...alike.values()].reduce(
      (below: Plan, calls) => ({ ...plan, input: below, calls, ties, limit }),
      input,
    );
  }
}

/** So that the batch answer has the same sums as the view. */
function exact(aggregate: Aggregate): Aggregate {
  const { running } = aggregate;
  if (!running) return aggregate;
  return {
    ...aggregate,
    start() {
      const state: Parameters<typeof running.step>[0] = [];
      return { add: (args) => running.step(state, args, 1), result: () => running.result(state) };
    },
  };
}

/** Rows go by their key. Where the query has dropped that, they go by all their values. */
function tiesOf(input: Plan): Term {
  const all = columnTerms(input);
  const terms = keyColumns(input)?.map((position) => at(all, position)) ?? all;
  return termOf(
    { type: STRING, evaluate: (row) => terms.map(({ evaluate }) => orderText(evaluate(row))).join('') },
    'key',
    terms,
  );
}

function requireUnsorted(plan: Plan, position: Position): void {
  if (plan.kind === 'sort') {
    const fix =
      'Order them where that is needed: beside "limit", in "over (...)", or with sort_array, min_by or "within group".';
    throw new NotForViews(
      `In a view, a subquery's rows do not keep the order of its "order by". ${fix}`,
      plan.keys[0]?.expression.node?.at ?? position,
    );
  }
  if ('input' in plan && ['project', 'filter', 'shared', 'generate', 'distinct', 'slice'].includes(plan.kind))
    requireUnsorted(plan.input, position);
}

function matchAsJoin({ left, right, keepsMatches, all, at: position }: Match): Plan {
  if (all)
    throw new NotForViews(
      'A view cannot have "intersect all" or "except all". Leave out "all", or count each side with "group by" and join.',
      position,
    );
  const others = columnTerms(right, left.columns.length);
  const conditions = columnTerms(left).map((term, index) => equality('<=>', term, at(others, index)));
  return join(keepsMatches ? 'semi' : 'anti', left, right, conditions, position);
}

/** `limit` numbers the rows, and keeps some of them. */
function sliceAsWindow(plan: Slice): Plan {
  const { input, orderBy } = withSortKeys(plan);
  if (orderBy.length === 0) requireUnsorted(input, plan.at);
  const number = columnTerm(input.columns.length, INT);
  const partitionBy = columnTerms(plan).slice(plan.columns.length - plan.outerColumns);
  const reads = readsOf([...partitionBy, ...orderBy.map(({ expression }) => expression)]);
  const call = {
    name: 'row_number',
    slot: input.columns.length,
    reads,
    partitionBy,
    orderBy,
    function: ROW_NUMBER,
  };
  const numbered: Plan = {
    kind: 'window',
    input,
    calls: [call],
    columns: [...input.columns, { name: 'row_number', type: INT }],
    at: plan.at,
  };
  const compared = (operator: string, bound: number, passes: (value: number) => boolean): Term =>
    termOf({ type: BOOLEAN, evaluate: (row) => passes(number.evaluate(row) as number) }, operator, [
      number,
      constantTerm(INT, bound),
    ]);
  const last = plan.offset + plan.limit;
  const conditions = [
    compared('<=', last, (value) => value <= last),
    ...(plan.offset > 0 ? [compared('>', plan.offset, (value) => value > plan.offset)] : []),
  ];
  return reshaped(filter(numbered, conditions), plan.columns);
}

/** The select's rows, with columns for what it sorts by, and for the key of the rows that it selects from. */
function withSortKeys({ input, at: position }: Slice): { input: Plan; orderBy: Order[] } {
  const selected = input.kind === 'distinct' ? input.input : input;
  if (selected.kind !== 'project') return { input, orderBy: [] };
  const [rows, keys] =
    selected.input.kind === 'sort' ? [selected.input.input, selected.input.keys] : [selected.input, []];
  const extra =
    input.kind === 'distinct' ? [] : [...keys.map(({ expression }) => expression), ...columnTerms(rows)];
  const terms = [...selected.terms, ...extra];
  const widened = reshaped(
    rows,
    [...selected.columns, ...extra.map(({ type }) => ({ name: 'order', type }))],
    (index) => terms[index],
  );
  const orderBy = keys.map((key) => {
    const index = terms.findIndex((term) => isSame(term, key.expression));
    if (index < 0)
      throw new NotForViews(
        'After "distinct", "order by" can use only what is selected. Select it, or use "group by".',
        key.expression.node?.at ?? position,
      );
    return { ...key, expression: { ...columnTerm(index, key.expression.type), node: key.expression.node } };
  });
  return { input: input.kind === 'distinct' ? { ...input, input: widened } : widened, orderBy };
}

function isSame(term: Term, other: Term): boolean {
  if (term.position !== undefined) return term.position === other.position;
  return term === other || (term.node !== undefined && term.node === other.node);
}
