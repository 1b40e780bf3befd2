import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { NotForViews } from '../errors.ts';
import type { Expression } from '../expression.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import { BUILT_IN_FUNCTIONS } from '../functions/registry.ts';
import {
  columnTerms,
  equality,
  filter,
  join,
  type Output,
  project,
  reshaped,
  shared,
} from '../plan/build.ts';
import type { Plan } from '../plan/plan.ts';
import {
  BEYOND_THE_ROW,
  columnTerm,
  constantTerm,
  relocated,
  type Term,
  termOf,
  widened,
} from '../plan/term.ts';
import { call, contains, type Name, type Node, type Subquery } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { BOOLEAN, commonType } from '../types/coercion.ts';
import type { BindContext, OuterBinder } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { outerRowsOf } from './outer-rows.ts';
import type { OuterRow } from './scope.ts';
import { aggregateCall } from './select-binder.ts';
import { Slots } from './slots.ts';
import { bindSubquery, SEVERAL_ROWS } from './subquery.ts';

interface Pending {
  readonly node: Subquery;
  readonly slot: number;
  /** What it reads of the enclosing row. */
  readonly references: readonly Output[];
  /** What stands before `in`. */
  readonly operands: readonly Term[];
}

/** What a view adds to a clause's rows, so that they have an answer in a slot. */
export interface Attachment {
  readonly answer: Expression;
  attachTo(input: Plan): Plan;
}

const TRUE: Output = { name: 'found', term: constantTerm(BOOLEAN, true) };

/** In a view, each subquery of a clause becomes a left join that leaves its answer in a slot. */
export class JoinedSubqueries {
  readonly #outside: BindContext;
  readonly #slots: Slots;
  readonly #where: Node | undefined;

  constructor(slots: Slots, context: BindContext, where?: Node) {
    this.#slots = slots;
    this.#outside = context;
    this.#where = where;
  }

  /** It is first bound as for a batch, which checks it, and shows its type and the outer names that it uses. */
  add(node: Subquery, binder: OuterBinder): Attachment {
    if (contains(node, (inner) => inner.kind === 'call' && inner.over !== undefined))
      throw new NotForViews(
        'A window cannot stand before "in (select ...)". Compute it in a "with" table first.',
        node.at,
      );
    const [references, operands]: [Map<string, Output>, Term[]] = [new Map(), []];
    const { type } = bindSubquery(node, {
      context: { ...this.#outside, joinSubquery: undefined },
      isVariable: () => false,
      bind: (operand) => at(operands, operands.push(binder.bind(operand)) - 1),
      resolve(name) {
        if (binder.isVariable(name))
          throw new NotForViews(
            "A subquery cannot use a lambda's parameter. Explode the array, and join.",
            name.at,
          );
        const [text, term] = [name.parts.join('.').toLowerCase(), binder.resolve(name) && binder.bind(name)];
        if (term) references.set(text, { name: text, term });
        return term;
      },
    });
    const slot = this.#slots.take('subquery', type);
    const pending = { node, slot, references: [...references.values()], operands };
    return { answer: columnTerm(slot, type), attachTo: (input) => this.#attach(input, pending) };
  }

  #attach(input: Plan, pending: Pending): Plan {
    const { node, slot, references } = pending;
    const columns = [...this.#slots.columns];
    const enclosing = shared(reshaped(input, columns));
    const outerRows = references.length > 0 ? outerRowsOf(enclosing, references, node) : undefined;
    const inner = this.#outside.bindQuery(
      node.query,
      { ...this.#outside, outer: tooDeep(references) },
      outerRows,
    );
    const joins = new Joins(enclosing, pending);
    const answer = this.#answer(joins, inner, pending);
    return reshaped(joins.plan, columns, (position) => (position === slot ? answer : undefined));
  }

  #answer(joins: Joins, inner: Plan, { node, operands, references }: Pending): Term {
    if (node.use === 'exists') return joins.exists(inner);
    if (node.use === 'scalar')
      return hasOneRow(inner, references.length)
        ? at(joins.add(inner), 0)
        : this.#onlyValue(joins, inner, node);
    const table = shared(inner);
    const pairs = operands.map((operand, index): [Term, Term] => {
      const own = at(columnTerms(table), index);
      const type = commonType([operand.type, own.type], 'The two sides of "in"');
      return [
        widened(operand, cast(operand, type, this.#outside)),
        widened(own, cast(own, type, this.#outside)),
      ];
    });
    const isAmong = joins.exists(table, pairs);
    // There a null does the same as false.
    if (isConjunctOf(node, this.#where)) return isAmong;
    if (pairs.length > 1)
      throw new NotForViews(
        '"in" with several columns can only be a condition of "where" by itself. Use "exists" or "not exists".',
        node.at,
      );
    const [operand, own] = at(pairs, 0);
    const hasNull = joins.exists(filter(table, [equality('<=>', own, constantTerm(own.type, null))]));
    const hasAny = joins.exists(table);
    const evaluate: Term['evaluate'] = (row) =>
      isAmong.evaluate(row) ||
      ((operand.evaluate(row) === null ? hasAny : hasNull).evaluate(row) ? null : false);
    return termOf({ type: BOOLEAN, evaluate }, 'in', [isAmong, hasNull, hasAny, operand]);
  }

  #onlyValue(joins: Joins, inner: Plan, { at: position }: Subquery): Term {
    const slots = new Slots(inner.columns);
    const binder = new ExpressionBinder([{ ...at(inner.columns, 0), name: 'value' }], this.#outside);
    const [value, star]: Node[] = [
      { kind: 'name', parts: ['value'], at: position },
      { kind: 'star', except: [], at: position },
    ];
    const calls = [call('first', [value as Node], position), call('count', [star as Node], position)].map(
      (node) => {
        const own = aggregateCall(
          node,
          BUILT_IN_FUNCTIONS.get(node.name) as FunctionDefinition & { kind: 'aggregate' },
          binder,
        );
        return { ...own, slot: slots.take(node.name, own.aggregate.type) };
      },
    );
    const keys = columnTerms(inner).slice(1);
    const grouped: Plan = {
      kind: 'aggregate',
      input: inner,
      keys,
      calls,
      columns: slots.columns,
      at: position,
    };
    const results = columnTerms(grouped).slice(inner.columns.length);
    const joined = joins.add(
      project(
        grouped,
        [...results, ...keys].map((term) => ({ name: 'subquery', term })),
      ),
    );
    const [first, count] = [at(joined, 0), at(joined, 1)];
    const evaluate: Term['evaluate'] = (row) => {
      if (Number(count.evaluate(row)) > 1) throw new RowError('SUBQUERY_ROWS', SEVERAL_ROWS);
      return first.evaluate(row);
    };
    return termOf({ type: first.type, evaluate }, 'only', [first, count]);
  }
}

/** The enclosing rows, with what has been joined to them for one subquery. */
class Joins {
  plan: Plan;
  readonly #pending: Pending;

  constructor(enclosing: Plan, pending: Pending) {
    this.plan = enclosing;
    this.#pending = pending;
  }

  /** The table has at most one row for an enclosing row, whose values are its last columns. Gives its columns. */
  add(table: Plan, operands: readonly Term[] = []): Term[] {
    const { references, node } = this.#pending;
    const terms = columnTerms(table).map((term) =>
      relocated(term, (position) => position + this.plan.columns.length),
    );
    const conditions = [
      ...references.map(({ term }, index) =>
        equality('<=>', ofRowAlone(term), at(terms, terms.length - references.length + index)),
      ),
      ...operands.map((operand, index) => equality('=', ofRowAlone(operand), at(terms, 1 + index))),
    ];
    this.plan = join('left', this.plan, table, conditions, node.at);
    return terms;
  }

  /** Whether the subquery has a row, and with `pairs` one in which each second term equals the first. */
  exists(inner: Plan, pairs: readonly (readonly [Term, Term])[] = []): Term {
    const { references, node } = this.#pending;
    const compared = [
      ...pairs.map(([, own]) => own),
      ...columnTerms(inner).slice(inner.columns.length - references.length),
    ];
    const input = project(inner, [TRUE, ...compared.map((term) => ({ name: 'subquery', term }))]);
    const found = at(
      this.add(
        { kind: 'distinct', input, columns: input.columns, at: node.at },
        pairs.map(([operand]) => operand),
      ),
      0,
    );
    return termOf({ type: BOOLEAN, evaluate: (row) => found.evaluate(row) !== null }, 'exists', [found]);
  }
}

/** An aggregate is in its slot by now, so it can be a join's key. */
function ofRowAlone(term: Term): Term {
  return { ...term, reads: new Set([...term.reads].filter((position) => position !== BEYOND_THE_ROW)) };
}

function hasOneRow(plan: Plan, outerColumns: number): boolean {
  if (plan.kind === 'slice') return plan.limit <= 1;
  if (plan.kind === 'aggregate') return !plan.sets && plan.keys.length === outerColumns;
  return (plan.kind === 'project' || plan.kind === 'filter') && hasOneRow(plan.input, outerColumns);
}

function isConjunctOf(node: Node, where: Node | undefined): boolean {
  return (
    node === where ||
    (where?.kind === 'call' && where.name === 'and' && where.args.some((own) => isConjunctOf(node, own)))
  );
}

/** The outer values are columns of the subquery's own select, so a name that gets this far is somewhere below it. */
function tooDeep(references: readonly Output[]): OuterRow {
  const resolve = ({ parts, at: position }: Name): undefined => {
    if (!references.some(({ name }) => name === parts.join('.').toLowerCase())) return undefined;
    throw new NotForViews(
      `"${parts.join('.')}" is of the enclosing query. Use it in the subquery's own "where", and not in a join, a union or a table within it.`,
      position,
    );
  };
  return { resolve, reads: [], values: [] };
}
