import { requireKnown } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { type DataType, typeName, type Value } from '../../core/values/types.ts';
import { findFunction, readsClock } from '../check.ts';
import { locate, SqlError } from '../errors.ts';
import { columnAt, constant, type Expression, folded } from '../expression.ts';
import { equatable } from '../functions/comparison.ts';
import type { Bind, BoundLambda, CallContext, FunctionDefinition, Traits } from '../functions/definition.ts';
import { LIMITS } from '../limits.ts';
import type { PlanColumn } from '../plan/plan.ts';
import { BEYOND_THE_ROW, columnTerm, type Term, widened } from '../plan/term.ts';
import {
  type Call,
  type Cast,
  call,
  type Lambda,
  type Name,
  type Node,
  type Subquery,
} from '../syntax/ast.ts';
import { stringLiteral } from '../syntax/literals.ts';
import { ownName } from '../syntax/print.ts';
import { cast } from '../types/cast.ts';
import { INT, NULL } from '../types/coercion.ts';
import { asOrderings, endsClockUse, misusedClock } from './clock-rules.ts';
import type { BindContext } from './context.ts';
import { resolveColumn, sameName, unknownColumn } from './scope.ts';
import { expandStar } from './star.ts';
import { bindSubquery } from './subquery.ts';

/** These may be written without brackets, unless a column has the name. */
const BARE_FUNCTIONS = ['current_date', 'current_timestamp', 'localtimestamp'];

const FIXED_SIZE = ['null', 'boolean', 'int', 'long', 'float', 'double', 'decimal', 'date', 'datetime'];

const MISPLACED = {
  aggregate:
    'is an aggregate, which belongs in the select list, "having" or "order by", and not inside another',
  window: 'needs "over (...)", and belongs in the select list or "order by"',
  generator: 'makes rows, so it belongs in "lateral view" or alone in a select item',
  period: 'belongs in "group by" or in the select list',
  navigation: 'belongs in the "measures" or "define" of match_recognize',
  grouping: 'needs "rollup", "cube" or "grouping sets" in the same select',
} as const;

interface Parts {
  readonly reads: Set<number>;
  readonly operands: Term[];
}

/** Checks the names and types of expressions on one row, and turns them into functions of that row. */
export class ExpressionBinder {
  readonly columns: readonly PlanColumn[];
  readonly context: BindContext;
  /** Whoever sets it answers for never evaluating an expression that reads an unchanged column. */
  passesUnchanged = false;
  /** What has been found of the expression that is being bound. */
  #parts: Parts = { reads: new Set(), operands: [] };
  #depth = 0;
  /** The parameters of the lambdas that are being bound, innermost last. */
  readonly #variables: { readonly name: string; readonly expression: Expression }[] = [];

  constructor(columns: readonly PlanColumn[], context: BindContext) {
    this.columns = columns;
    this.context = context;
  }

  bind(node: Node): Term {
    if (--this.context.budget.terms < 0) {
      throw new SqlError(`The query has more than ${LIMITS.terms} terms. Split it into steps.`, node.at);
    }
    const [{ clock, joinSubquery: isView }, clockUses] = [this.context, this.context.clock.uses];
    const parts = this.withParts(() => {
      this.#depth++;
      const expression = locate(node.at, () => this.bindNode(node));
      this.#depth--;
      if (clock.uses > clockUses) this.noteRead(BEYOND_THE_ROW);
      return expression;
    });
    const { result, reads, operands } = parts;
    // An alias is the term that it names.
    const own =
      node.kind === 'name' && result === operands[0]
        ? operands[0]
        : this.#term(node, result, reads, operands);
    const term =
      isView && clock.uses > clockUses ? this.#withClock({ ...own, readsClock: true }, node, clockUses) : own;
    this.#parts.operands.push(term);
    return term;
  }

  /** A comparison with the clock is answered by a node of its own, so what stands around it does not read the clock. */
  #withClock(term: Term, node: Node, usesBefore: number): Term {
    const [{ clock, watchClock }, orderings] = [this.attaching, asOrderings(node)];
    if (!orderings && !endsClockUse(term, node, this.#depth === 0)) return term;
    if (!watchClock || this.#variables.length > 0) throw misusedClock(node);
    clock.uses = usesBefore;
    if (orderings) return this.withParts(() => this.bind(orderings)).result;
    const answer = watchClock(term);
    this.noteRead(answer.position as number);
    return { ...columnTerm(answer.position as number, answer.type), node };
  }

  /** The context to whose rows a subquery or a comparison with the clock is attached. */
  protected get attaching(): BindContext {
    return this.context;
  }

  #term(
    node: Node,
    expression: Expression & Pick<Term, 'groupKey'>,
    reads: Term['reads'],
    operands: readonly Term[],
  ): Term {
    const { type, evaluate, isConstant, isLiteral, column, position, groupKey } = expression;
    const operator = node.kind === 'call' ? node.name : node.kind;
    const sides = ['=', '<=>'].includes(operator) ? this.#sides(at(operands, 0), at(operands, 1)) : undefined;
    return {
      type,
      evaluate,
      isConstant,
      isLiteral,
      column,
      position,
      groupKey,
      node,
      reads,
      operator,
      operands,
      sides,
    };
  }

  #sides(left: Term, right: Term): Term['sides'] {
    const [own, other] = equatable(left, right, this.context);
    return [widened(left, own), widened(right, other)];
  }

  condition(node: Node): Term {
    const condition = this.bind(node);
    if (condition.type.kind === 'boolean' || condition.type.kind === 'null') return condition;
    throw new SqlError(
      `A condition must be true or false, but this is ${typeName(condition.type)}.`,
      node.at,
    );
  }

  /** Binds something, and says which columns it uses. */
  withParts<Result>(work: () => Result): Parts & { readonly result: Result } {
    const [outer, own]: [Parts, Parts] = [this.#parts, { reads: new Set(), operands: [] }];
    this.#parts = own;
    const result = work();
    this.#parts = outer;
    for (const position of own.reads) outer.reads.add(position);
    return { ...own, result };
  }

  /** What a name means here, or in an enclosing query; undefined if nothing. */
  resolve(name: Name): Expression | undefined {
    const variable = this.#variables.findLast((candidate) => sameName(candidate.name, name.parts[0]));
    if (variable) return this.#withFields(variable.expression, name.parts.slice(1), name);
    const column = resolveColumn(this.columns, name);
    if (column) return this.#withFields(this.column(column.index, name), column.fields, name);
    const outer = this.context.outer?.resolve(name);
    if (outer) this.noteRead(BEYOND_THE_ROW);
    return outer;
  }

  definitionOf(node: Call): FunctionDefinition {
    return findFunction(node, this.context.functions);
  }

  /** Binds a call's arguments and gives them to its function. */
  apply<Result>(node: Call, definition: Traits & { bind: Bind<Result> }): Result {
    return locate(
      node.at,
      () => definition.bind(this.#arguments(node, definition), this.callContext(node)) as Result,
    );
  }

  protected bindNode(node: Node): Expression {
    switch (node.kind) {
      case 'literal':
        return { ...constant(node.type, node.value), isLiteral: true };
      case 'name':
        return this.resolve(node) ?? this.#unresolved(node);
      case 'call':
        return this.#call(node);
      case 'cast':
        return this.#cast(node);
      case 'subquery':
        return this.#subquery(node);
      case 'lambda':
        throw new InvalidExpression(
          'A lambda belongs in a function that takes one, such as transform or filter.',
        );
      case 'star':
        throw new InvalidExpression('"*" belongs in the select list or in count(*).');
    }
  }

  protected column(index: number, _name: Name): Expression {
    const column = at(this.columns, index);
    if (!this.passesUnchanged) requireKnown(column);
    this.noteRead(index);
    return { ...columnAt(index, column.type), column };
  }

  protected noteRead(index: number): void {
    this.#parts.reads.add(index);
  }

  isVariable(name: Name): boolean {
    return this.#variables.some((variable) => sameName(variable.name, name.parts[0]));
  }

  #subquery(node: Subquery): Expression {
    const { joinSubquery, clock } = this.attaching;
    const [{ reads }, clockUses] = [this.#parts, clock.uses];
    const expression = (joinSubquery ?? bindSubquery)(node, this);
    // The join has read the columns, and has left the answer in a column of its own.
    if (joinSubquery) {
      reads.clear();
      clock.uses = clockUses;
    }
    reads.add(expression.position ?? BEYOND_THE_ROW);
    return expression;
  }

  #unresolved(name: Name): Expression {
    const word = name.parts.join('.').toLowerCase();
    if (BARE_FUNCTIONS.includes(word)) return this.#call(call(word, [], name.at));
    if (!this.context.allowAbsentColumns) throw unknownColumn(this.columns, name);
    this.noteRead(BEYOND_THE_ROW);
    return { type: NULL, evaluate: () => null };
  }

  #withFields(expression: Expression, fields: readonly string[], name: Name): Expression {
    const access = call('[]', [], name.at);
    return fields.reduce((container, field) => {
      const key = constant({ kind: 'string' }, field);
      return (this.definitionOf(access).bind as Bind<Expression>)([container, key], this.callContext(access));
    }, expression);
  }

  #call(node: Call): Expression {
    const definition = this.definitionOf(node);
    if (definition.kind !== 'scalar')
      throw new InvalidExpression(`"${node.name}" ${MISPLACED[definition.kind]}.`);
    if (node.over || node.distinct || node.filter || node.ignoreNulls) {
      throw new InvalidExpression(
        `"${node.name}" is not an aggregate, so "over", "distinct" and "filter" do not apply.`,
      );
    }
    const args = this.#arguments(node, definition);
    const clockUses = this.context.clock.uses;
    const expression = this.#metered(definition.bind(args, this.callContext(node)), args);
    const isVolatile = definition.isVolatile?.(args.length) || this.context.clock.uses > clockUses;
    if (isVolatile) this.noteRead(BEYOND_THE_ROW);
    const isPure = !isVolatile && !definition.prepare && !node.args.some(({ kind }) => kind === 'lambda');
    const isConstant = isPure && args.every((argument) => argument.isConstant);
    return isConstant ? folded(expression) : { type: expression.type, evaluate: expression.evaluate };
  }

  /** A call on numbers and times alone takes a fixed time and room, which the count of terms bounds. */
  #metered(expression: Expression, args: readonly Expression[]): Expression {
    const { execution } = this.context;
    const { evaluate } = expression;
    const isFixed = [expression, ...args].every(({ type }) => FIXED_SIZE.includes(type.kind));
    return isFixed ? expression : { ...expression, evaluate: (row) => execution.made(evaluate(row)) };
  }

  #arguments(node: Call, definition: Traits): Expression[] {
    requireKnownClauses(node, definition);
    return node.args.flatMap((argument, index) => {
      if (argument.kind === 'lambda' && definition.takesLambda) return [];
      if (argument.kind === 'star')
        return node.name === 'count' && !node.distinct && !argument.qualifier
          ? constant(INT, 1)
          : expandStar(argument, this.columns).map((column) => this.bind(column.node));
      const isUnit =
        definition.takesUnit && index === 0 && (node.name === 'extract' || node.args.length === 3);
      return this.bind(
        isUnit && argument.kind === 'name' ? stringLiteral(argument.parts.join('.'), argument.at) : argument,
      );
    });
  }

  protected callContext(node: Call): CallContext {
    return {
      name: node.name,
      timeZone: this.context.timeZone,
      meter: this.context.execution,
      clock: this.context.clock,
      cast: (expression, type) => cast(expression, type, this.context),
      body: (body, parameters, functions) =>
        new ExpressionBinder(parameters, {
          ...this.context,
          functions,
          tables: new Map(),
          outer: undefined,
          joinSubquery: undefined,
          watchClock: undefined,
          allowAbsentColumns: false,
        }).bind(body),
      ignoreNulls: node.ignoreNulls ?? false,
      argumentNames: () =>
        node.args.flatMap((argument, index) =>
          argument.kind === 'star'
            ? expandStar(argument, this.columns).map(({ name }) => name)
            : [node.aliases?.[index] ?? ownName(argument)],
        ),
      lambdas: node.args.flatMap((argument) =>
        argument.kind === 'lambda' ? [(types: readonly DataType[]) => this.#lambda(argument, types)] : [],
      ),
      withinGroup: () =>
        (node.withinGroup ?? []).map((ordering) => ({ ...ordering, expression: this.bind(ordering.node) })),
    };
  }

  #lambda(lambda: Lambda, types: readonly DataType[]): BoundLambda {
    if (lambda.parameters.length > types.length)
      throw new InvalidExpression(`This lambda may have up to ${types.length} parameters.`);
    let current: readonly Value[] = [];
    for (const [index, name] of lambda.parameters.entries()) {
      this.#variables.push({
        name,
        expression: { type: at(types, index), evaluate: () => current[index] ?? null },
      });
    }
    const body = this.bind(lambda.body);
    this.#variables.length -= lambda.parameters.length;
    return {
      type: body.type,
      apply: (row, ...parameters) => {
        this.context.execution.spend(1);
        current = parameters;
        return this.context.execution.keeping(body.evaluate, row);
      },
    };
  }

  #cast({ operand, type, mode }: Cast): Expression {
    const result = cast(this.bind(operand), type, { ...this.context, isTry: mode === 'try' });
    if (mode === 'literal' && !readsClock(operand) && (!result.isConstant || result.evaluate([]) === null)) {
      throw new InvalidExpression(
        `This is not a valid ${typeName(type)}. Write it like 2024-03-05 10:20:30.`,
      );
    }
    return { ...result, isLiteral: false };
  }
}

function requireKnownClauses(node: Call, { takesWithinGroup, parameterNames }: Traits): void {
  if (node.withinGroup && !takesWithinGroup)
    throw new InvalidExpression(`"${node.name}" does not take "within group".`);
  const misplaced = node.parameterNames?.find(
    (name, index) => name !== undefined && name !== parameterNames?.[index],
  );
  if (misplaced)
    throw new InvalidExpression(
      `"${node.name}" does not take "${misplaced} =>" here. Give its arguments in order, without names.`,
    );
}
