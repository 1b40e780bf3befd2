import { at } from '../../core/collections.ts';
import { suggestion } from '../../core/suggest.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { locate, type Position, SqlError } from '../errors.ts';
import type { Expression } from '../expression.ts';
import { durationOf, timeIn } from '../functions/periods.ts';
import { columnTerms, project } from '../plan/build.ts';
import type { Copy, Order, Plan, Sequence } from '../plan/plan.ts';
import { readsOf, type Term, widened } from '../plan/term.ts';
import { Matcher, type MatchRules } from '../sequences/matcher.ts';
import {
  compilePattern,
  fewestRows,
  isFlinks,
  keepsFittingRows,
  partsIn,
  requireSearchable,
} from '../sequences/program.ts';
import { Trail } from '../sequences/trail.ts';
import { call, type Node, type Ordering, type Pattern, type Recognize } from '../syntax/ast.ts';
import { defaultName } from '../syntax/print.ts';
import { isZoneless } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { MatchBinder, type Selection } from './match-binder.ts';
import { sameName } from './scope.ts';
import { requireOrderable } from './select-binder.ts';

export function bindRecognize(node: Recognize, input: Plan, context: BindContext): Plan {
  const { pattern, hasAllRows, skip } = node;
  requireSearchable(pattern, node.at);
  const variables = [
    ...new Set(partsIn(pattern).flatMap((part) => (part.form === 'variable' ? part.name.toUpperCase() : []))),
  ];
  const keyOf = (key: Node): Term => {
    const term = new ExpressionBinder(input.columns, context).bind(key);
    requireOrderable(term, key);
    return term;
  };
  const partitionBy = node.partitionBy.map(keyOf);
  const orderBy = node.orderBy.map((ordering, index) => ({
    ...ordering,
    expression: node.within && index === 0 ? bindTime(ordering, input, context) : keyOf(ordering.node),
  }));
  const trail = new Trail(variables.length);
  const binder = new MatchBinder(input.columns, context, {
    variables,
    trail,
    time: at(node.orderBy, 0).node,
  });
  const measures = node.measures.map((measure) => ({ ...measure, expression: binder.bind(measure.node) }));
  const conditions = bindDefinitions(node, variables, binder);
  const rules: MatchRules = {
    ...{ conditions, measures, hasAllRows, isForgetful: !binder.remembers, lookback: binder.lookback },
    program: compilePattern(pattern, (name) => variables.indexOf(name.toUpperCase())),
    endsEarly: isFlinks(pattern),
    within: node.within && bindWithin(node.within, at(orderBy, 0), context),
    skip: {
      to: skip.to,
      variable: skip.variable === undefined ? undefined : numberOf(skip.variable, variables, skip.at),
    },
  };
  requireLaterRow(node);
  return withOutputs({
    ...{ kind: 'sequence', name: 'match_recognize', input, partitionBy, orderBy, hasAllRows, at: node.at },
    walker: new Matcher(rules, trail, context.execution),
    reads: readsOf([binder, ...partitionBy, ...orderBy.map(({ expression }) => expression)]),
    isDisjoint: skip.to === 'past',
    copies: measures.map((measure) =>
      copyOf(binder.selections.get(measure.node), measure.isFinal, node, variables),
    ),
    columns: [...input.columns, ...measures.map(({ name, expression: { type } }) => ({ name, type }))],
  });
}

function numberOf(name: string, variables: readonly string[], position: Position): number {
  const number = variables.indexOf(name.toUpperCase());
  if (number < 0)
    throw new SqlError(`The pattern has no variable "${name}".${suggestion(name, variables)}`, position);
  return number;
}

function bindDefinitions(
  { definitions, pattern }: Recognize,
  variables: readonly string[],
  binder: MatchBinder,
): (Expression | undefined)[] {
  const conditions: (Expression | undefined)[] = [];
  for (const { name, node, at: position } of definitions) {
    binder.defined = numberOf(name, variables, position);
    if (conditions[binder.defined])
      throw new SqlError(`"${name}" is defined twice. Join its conditions with "and".`, position);
    const { type, evaluate } = binder.condition(node);
    conditions[binder.defined] = { type, evaluate: (row) => binder.context.execution.keeping(evaluate, row) };
  }
  for (const own of partsIn(pattern).slice(0, -2))
    if (
      own.form === 'repeat' &&
      own.part.form === 'variable' &&
      keepsFittingRows(own) &&
      !conditions[numberOf(own.part.name, variables, own.at)]
    )
      throw new SqlError(
        `Every row fits "${own.part.name}", so it would leave none for what follows. Define it, or put ? after its count to make it reluctant.`,
        own.at,
      );
  return conditions;
}

function bindTime({ node, descending }: Ordering, input: Plan, context: BindContext): Term {
  if (descending)
    throw new SqlError('With "within", the first key of "order by" is a time in rising order.', node.at);
  const binder = new ExpressionBinder(input.columns, context);
  const { result, operands } = binder.withParts(() =>
    binder.apply(call('within', [node], node.at), { bind: (args, own) => timeIn(at(args, 0), own) }),
  );
  return widened(at(operands, 0), result);
}

function bindWithin(node: Node, { expression: time }: Order, context: BindContext): MatchRules['within'] {
  const zone = isZoneless(time.type) ? TimeZone.UTC : context.timeZone;
  return {
    micros: locate(node.at, () => durationOf(new ExpressionBinder([], context).bind(node), '"within"')),
    microsOf: (row) => zone.epochMicros(time.evaluate(row) as string),
  };
}

function firstPart(pattern: Pattern): Pattern {
  return pattern.form === 'series' ? firstPart(at(pattern.parts, 0)) : pattern;
}

/** Whether this row of a variable is the first of every match. */
function isFirstRow(pattern: Pattern, name: string, row: Selection['row']): boolean {
  const first = firstPart(pattern);
  const isIt = (part: Pattern): boolean => part.form === 'variable' && sameName(part.name, name);
  if (row !== 'first') return isIt(first) && partsIn(pattern).filter(isIt).length === 1;
  return first.form === 'repeat' ? first.least > 0 && isFirstRow(first.part, name, row) : isIt(first);
}

function requireLaterRow({ skip: { to, variable, at: position }, pattern }: Recognize): void {
  if (variable !== undefined && isFirstRow(pattern, variable, to as 'first' | 'last'))
    throw new SqlError(
      'That is the first row of the match, which would be found again for ever. Use "skip to next row".',
      position,
    );
}

function copyOf(
  selection: Selection | undefined,
  isFinal: boolean,
  { pattern, hasAllRows }: Recognize,
  variables: readonly string[],
): Copy | undefined {
  if (!selection) return undefined;
  const { position, variable, row } = selection;
  const name = variables[variable ?? -1];
  const isOfFirst = name === undefined ? row === 'first' : isFirstRow(pattern, name, row);
  const isAlwaysThere = name === undefined || fewestRows(pattern, (own) => sameName(own, name)) > 0;
  return isOfFirst || (isAlwaysThere && (isFinal || !hasAllRows)) ? { position, isOfFirst } : undefined;
}

/** The partition's keys and the measures. With all rows, also the keys of the order between them and the other columns last. */
function withOutputs(plan: Sequence): Plan {
  const { input, partitionBy, orderBy, hasAllRows } = plan;
  const all = columnTerms(plan).map((term, index) => ({
    name: at(plan.columns, index).name,
    term: { ...term, column: plan.columns[index] },
  }));
  const ordered = hasAllRows
    ? orderBy.flatMap(({ expression }) => (expression.position === undefined ? [] : expression))
    : [];
  const keys = [...partitionBy, ...ordered].map(
    (term) => all[term.position ?? -1] ?? { name: defaultName(term.node as Node), term },
  );
  const others = hasAllRows
    ? all.slice(0, input.columns.length).filter((_, index) => !input.columns[index]?.isHidden)
    : [];
  const outputs = [...new Set([...keys, ...all.slice(input.columns.length), ...others])];
  if (outputs.length === 0) throw new SqlError('The pattern gives no column. Add "measures".', plan.at);
  return project(plan, outputs);
}
