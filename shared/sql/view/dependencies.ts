import { at, chunks } from '../../core/collections.ts';
import { canonicalKey } from '../../core/values/text.ts';
import { type DataType, isInteger, isText } from '../../core/values/types.ts';
import { onlyTests } from '../plan/build.ts';
import { splitCondition } from '../plan/join-keys.ts';
import type { Aggregation, Generate, Join, Plan, Sequence, Union, Windowing } from '../plan/plan.ts';
import { conjuncts, edgeOf, type Side, type Term } from '../plan/term.ts';

/**
 * Which of a plan's columns identify a row. It takes `coalesce(key, 'none')` for the key, and minds no nulls, so a
 * view also checks its sink's keys as it runs.
 */

/** Stands for a value that each row has, whether or not a column still shows it. */
type Fact = object;

/** Rows that agree on all of `from` agree on all of `to`. */
type Rule = readonly [from: readonly Fact[], to: readonly Fact[]];

interface Knowledge {
  /** Differs between any two rows. */
  readonly row: Fact;
  readonly columns: readonly Fact[];
  readonly rules: readonly Rule[];
  /** The facts of the keys of `group by`, in the select that has it. */
  readonly groupKeys?: readonly Fact[];
  /** The only values that some facts can have. */
  readonly values?: ReadonlyMap<Fact, readonly string[]>;
  /** The facts that count from 1. */
  readonly ranks?: readonly Fact[];
  /** The facts of windows over time, each of which its start or its end tells apart. */
  readonly periods?: readonly Fact[];
  /** In a history: of the rows that agree on `keys`, at most one holds at any time. */
  readonly versions?: { readonly keys: readonly Fact[]; readonly from: Fact; readonly to: Fact };
  /** In a full join of two keys, the first that is not null identifies a row. */
  readonly merged?: readonly { readonly sides: readonly [Fact, Fact]; readonly fact: Fact }[];
}

export function areUnique(plan: Plan, positions: readonly number[]): boolean {
  return identify(knowledgeOf(plan), positions);
}

/** As few columns as identify a row, and the earlier ones. Undefined if even all of them may repeat. */
export function keyColumns(plan: Plan): number[] | undefined {
  return smallestKey(knowledgeOf(plan));
}

function smallestKey(knowledge: Knowledge): number[] | undefined {
  let key = [...knowledge.columns.keys()];
  if (!identify(knowledge, key)) return undefined;
  for (const position of key.toReversed()) {
    const without = key.filter((own) => own !== position);
    if (identify(knowledge, without)) key = without;
  }
  return key;
}

function identify(knowledge: Knowledge, positions: readonly number[]): boolean {
  return decideRow(
    knowledge,
    positions.map((position) => at(knowledge.columns, position)),
  );
}

function decideRow({ rules, row }: Knowledge, facts: readonly Fact[]): boolean {
  const known = new Set(facts);
  for (let size = -1; known.size > size; ) {
    size = known.size;
    for (const [from, to] of rules)
      if (from.every((fact) => known.has(fact))) for (const fact of to) known.add(fact);
  }
  return known.has(row);
}

function knowledgeOf(plan: Plan): Knowledge {
  switch (plan.kind) {
    case 'scan':
    case 'single':
      return keyedBy(plan, plan.kind === 'scan' ? plan.key : []);
    case 'filter':
      return given(knowledgeOf(plan.input), conjuncts(plan.condition));
    case 'project': {
      const [facts, knowledge] = factsOf(plan.terms, knowledgeOf(plan.input));
      return { ...knowledge, columns: facts };
    }
    case 'generate':
      return afterGenerating(plan, knowledgeOf(plan.input));
    case 'join':
      return afterJoining(plan, knowledgeOf(plan.left), knowledgeOf(plan.right));
    case 'aggregate':
      return afterGrouping(plan, knowledgeOf(plan.input));
    case 'window':
      return afterNumbering(plan, knowledgeOf(plan.input));
    case 'sequence':
      return afterWalking(plan, knowledgeOf(plan.input));
    case 'deadline': {
      const input = knowledgeOf(plan.input);
      return extended(input, plan, input.row, [plan.slot]);
    }
    case 'union':
      return afterUnion(plan, knowledgeOf(plan.left), knowledgeOf(plan.right));
    default:
      return knowledgeOf('input' in plan ? plan.input : plan.left);
  }
}

function keyedBy(plan: Plan, key: readonly number[] | undefined): Knowledge {
  const [row, columns] = [{}, plan.columns.map(() => ({}))];
  const ofKey: Rule[] = key ? [[key.map((position) => at(columns, position)), [row]]] : [];
  return { row, columns, rules: [[[row], columns], ...ofKey] };
}

function factsOf(terms: readonly Term[], knowledge: Knowledge): [Fact[], Knowledge] {
  const [rules, values] = [[...knowledge.rules], new Map(knowledge.values)];
  const factOf = (term: Term): Fact => {
    const same = term.groupKey === undefined ? undefined : knowledge.groupKeys?.[term.groupKey];
    if (same || term.position !== undefined) return same ?? knowledge.columns[term.position as number] ?? {};
    const period =
      (edgeOf(term) || (term.operator === 'window_time' && term.reads.size === 1)) &&
      knowledge.columns[[...term.reads][0] as number];
    if (period && knowledge.periods?.includes(period)) return period;
    const [first, second, third] = term.operands ?? [];
    if (first && losesNothing(term, first, second)) return factOf(first);
    const pair =
      term.operator === 'coalesce' && first && second && !third ? [factOf(first), factOf(second)] : [];
    const merged = knowledge.merged?.find(({ sides }) => sides.every((side) => pair.includes(side)));
    const fact = merged?.fact ?? {};
    if (term.isConstant) values.set(fact, [canonicalKey([term.evaluate([])])]);
    rules.push([[...term.reads].flatMap((position) => knowledge.columns[position] ?? []), [fact]]);
    return fact;
  };
  return [terms.map(factOf), { ...knowledge, rules, values }];
}

function losesNothing({ operator, type, operands }: Term, first: Term, second: Term | undefined): boolean {
  if (['coalesce', 'nvl', 'ifnull'].includes(operator ?? ''))
    return operands?.length === 2 && Boolean(second?.isConstant);
  return (
    operator === 'widen' || operator === 'session' || (operator === 'cast' && holdsAll(type, first.type))
  );
}

function holdsAll(to: DataType, from: DataType): boolean {
  if (from.kind === 'null' || isText(to)) return true;
  if (isInteger(from)) return to.kind === from.kind || to.kind === 'long' || to.kind === 'decimal';
  // A number from JSON is a decimal, and a key that is cast from one is whole.
  return from.kind === 'decimal'
    ? isInteger(to) && !from.bounds
    : from.kind === 'date' && to.kind === 'datetime';
}

/** What follows for the rows that meet these conditions. */
function given(knowledge: Knowledge, conditions: readonly Term[]): Knowledge {
  const [sides, after] = factsOf(
    conditions.flatMap((condition) => condition.sides ?? []),
    knowledge,
  );
  const equal = chunks(sides, 2).flatMap((pair) => bothWays(at(pair, 0), at(pair, 1)));
  const firsts = conditions
    .map(boundIn)
    .flatMap((bound) => (bound?.[1] === 1 ? (knowledge.columns[bound[0]] ?? []) : []));
  return {
    ...after,
    rules: [...after.rules, ...equal, [[], firsts.filter((fact) => knowledge.ranks?.includes(fact))]],
  };
}

function bothWays(one: Fact, other: Fact): Rule[] {
  return [
    [[one], [other]],
    [[other], [one]],
  ];
}

/** For a condition such as `rank <= 3`: the column, and the greatest whole number that passes. */
export function boundIn({
  operator = '',
  operands = [],
}: Term): [position: number, most: number] | undefined {
  const [column, bound] =
    operator.startsWith('>') || operands[0]?.isConstant
      ? operands.toReversed()
      : [operands[0], operands.at(-1)];
  const isUpper = ['=', 'between'].includes(operator) || operator[0] === (column === operands[0] ? '<' : '>');
  if (!isUpper || ['<>', '<=>', '<<', '>>', '>>>'].includes(operator) || column?.position === undefined)
    return undefined;
  if (!bound?.isConstant || !isInteger(bound.type) || (operator === 'between' && column !== operands[0]))
    return undefined;
  return [column.position, Number(bound.evaluate([])) - Number(operator === '<' || operator === '>')];
}

function afterJoining(plan: Join, left: Knowledge, right: Knowledge): Knowledge {
  if (onlyTests(plan.type)) return left;
  const { keys, residual } = splitCondition(plan);
  const [leftKeys, ofLeft] = factsOf(
    keys.map((key) => key.left),
    left,
  );
  const [rightKeys, ofRight] = factsOf(
    keys.map((key) => key.right),
    right,
  );
  const row = {};
  const joined = (rules: readonly Rule[]): Knowledge => ({
    row,
    columns: [...left.columns, ...right.columns],
    rules: [...rules, [[left.row, right.row], [row]], [[row], [left.row, right.row]]],
    groupKeys: left.groupKeys,
    periods: [...(left.periods ?? []), ...(right.periods ?? [])],
  });
  const asOf: Rule[] = [
    ...(findsOneVersion(plan, 'right', right, rightKeys) ? [[[left.row], [right.row]] as const] : []),
    ...(findsOneVersion(plan, 'left', left, leftKeys) ? [[[right.row], [left.row]] as const] : []),
  ];
  if (plan.type === 'inner') return given(joined([...left.rules, ...right.rules, ...asOf]), plan.conditions);
  const [isLeftUnique, isRightUnique] = [decideRow(ofLeft, leftKeys), decideRow(ofRight, rightKeys)];
  if (plan.type === 'full') {
    const merged = leftKeys.map((own, index) => ({ sides: [own, at(rightKeys, index)] as const, fact: {} }));
    const ofKeys: Rule[] =
      isLeftUnique && isRightUnique && residual.length === 0 ? [[merged.map(({ fact }) => fact), [row]]] : [];
    return { ...joined([...padded(ofLeft), ...padded(ofRight), ...ofKeys]), merged };
  }
  const [kept, other, keptKeys, isUnique] =
    plan.type === 'left'
      ? [ofLeft, ofRight, leftKeys, isRightUnique]
      : [ofRight, ofLeft, rightKeys, isLeftUnique];
  const ofPartner: Rule[] = isUnique ? [[residual.length === 0 ? keptKeys : [kept.row], [other.row]]] : [];
  return joined([
    ...kept.rules,
    ...padded(other),
    ...ofPartner,
    ...asOf.filter(([[from]]) => from === kept.row),
  ]);
}

/** Whether it asks a history for one key, at a time from `valid_from` up to but not including `valid_to`. */
function findsOneVersion(plan: Join, side: Side, history: Knowledge, keys: readonly Fact[]): boolean {
  const [{ range }, { versions }] = [splitCondition(plan), history];
  if (!range || !versions?.keys.every((key) => keys.includes(key))) return false;
  const [{ low, high }, time] = [range[side], range[side === 'left' ? 'right' : 'left']];
  const [[from, to]] = factsOf([low.term, high.term], history);
  const isOneTime =
    time.low.term.position !== undefined && time.low.term.position === time.high.term.position;
  return from === versions.from && to === versions.to && high.isStrict && isOneTime;
}

/** A constant is one no longer, where nulls may stand for its row. */
function padded({ rules, row, columns }: Knowledge): Rule[] {
  return [...rules.filter(([from]) => from.length > 0), [[row], columns]];
}

/** With more columns, which nothing but the whole row decides. */
function extended(knowledge: Knowledge, plan: Plan, row: Fact, filled: readonly number[] = []): Knowledge {
  const columns = plan.columns.map((_, index) =>
    filled.includes(index) ? {} : (knowledge.columns[index] ?? {}),
  );
  return { ...knowledge, row, columns, rules: [...knowledge.rules, [[row], columns]] };
}

function afterGrouping(plan: Aggregation, input: Knowledge): Knowledge {
  const [groupKeys, before] = factsOf(plan.keys, { ...input, groupKeys: undefined });
  const slots = plan.calls.map(({ slot }) => slot);
  const { rules, ...after } = extended(
    plan.sets ? { ...before, rules: [], values: undefined } : before,
    plan,
    {},
    slots,
  );
  return { ...after, groupKeys, rules: [...rules, [groupKeys, [after.row]], [[after.row], groupKeys]] };
}

function afterNumbering(plan: Windowing, input: Knowledge): Knowledge {
  const filled = extended(
    input,
    plan,
    input.row,
    plan.calls.map(({ slot }) => slot),
  );
  const [from, to] = plan.calls;
  if (from?.name === 'valid_from' && to)
    return {
      ...filled,
      versions: {
        keys: factsOf(from.partitionBy, filled)[0],
        from: at(filled.columns, from.slot),
        to: at(filled.columns, to.slot),
      },
    };
  return plan.calls
    .filter(({ name }) => name === 'row_number')
    .reduce((before, { partitionBy, slot }) => {
      const [facts, after] = factsOf(partitionBy, before);
      const number = at(after.columns, slot);
      return {
        ...after,
        rules: [...after.rules, [[...facts, number], [after.row]]],
        ranks: [...(after.ranks ?? []), number],
      };
    }, filled);
}

/** A position, or a map's key, tells apart the rows that are made of one. */
function afterGenerating(plan: Generate, input: Knowledge): Knowledge {
  const after = extended(input, plan, {});
  const made = after.columns[input.columns.length];
  const isNumbered =
    /^(posexplode|range|window)/.test(plan.name) ||
    (plan.name.startsWith('explode') && plan.generator.columns.length === 2);
  const ofPosition: Rule[] = isNumbered && made ? [[[input.row, made], [after.row]]] : [];
  const rules: Rule[] = [...after.rules, [[after.row], [input.row]], ...ofPosition];
  const { period } = plan.generator;
  if (!period || !made) return { ...after, rules };
  return {
    ...after,
    rules: period.overlap > 1 ? rules : [...rules, [[input.row], [made]]],
    periods: [...(input.periods ?? []), made],
  };
}

/**
 * A match is known by its first row, and where matches share no row, by any. The partition and the time are taken
 * for that row's key too, since two matches seldom begin at one moment.
 */
function afterWalking(plan: Sequence, input: Knowledge): Knowledge {
  const width = plan.input.columns.length;
  if (plan.name === 'session_window') {
    const after = extended(input, plan, input.row);
    return { ...after, periods: [...(input.periods ?? []), at(after.columns, width)] };
  }
  const [[time, ...partition], known] = factsOf([at(plan.orderBy, 0).expression, ...plan.partitionBy], input);
  const [match, rules] = [{}, [...known.rules, [[time as Fact, ...partition], [input.row]] as Rule]];
  const after = extended({ ...known, rules }, plan, {});
  const copies = plan.copies.flatMap((copy, index) =>
    copy && (copy.isOfFirst || plan.isDisjoint)
      ? { fact: at(after.columns, width + index), of: at(input.columns, copy.position) }
      : [],
  );
  const identifying = [...copies.map((copy) => [copy]), copies].filter((some) =>
    decideRow({ ...known, rules }, [...partition, ...some.map(({ of }) => of)]),
  );
  const ofMatch = identifying.map((some): Rule => {
    const needsPartition = !decideRow(
      known,
      some.map(({ of }) => of),
    );
    return [[...(needsPartition ? partition : []), ...some.map(({ fact }) => fact)], [match]];
  });
  const ofRow: Rule = [
    plan.hasAllRows ? [input.row, ...(plan.isDisjoint ? [] : [match])] : [match],
    [after.row],
  ];
  return { ...after, rules: [...after.rules, ...ofMatch, ofRow] };
}

/** The sides' rows can be told apart only by a column that has other constants in each. */
function afterUnion(plan: Union, left: Knowledge, right: Knowledge): Knowledge {
  const constants = plan.columns.map((_, index) =>
    [left, right].map(({ values, columns }) => values?.get(at(columns, index))),
  );
  const label = constants.findIndex(
    ([own, other]) => own && other && !own.some((value) => other.includes(value)),
  );
  const [leftKey, rightKey] = [smallestKey(left), smallestKey(right)];
  const after = keyedBy(
    plan,
    label >= 0 && leftKey && rightKey ? [label, ...leftKey, ...rightKey] : undefined,
  );
  const values = constants.flatMap(([own, other], index) =>
    own && other ? [[at(after.columns, index), [...own, ...other]] as const] : [],
  );
  return { ...after, values: new Map(values) };
}
