import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import { SqlError } from '../errors.ts';
import { constantValue, type Expression } from '../expression.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import { LIMITS } from '../limits.ts';
import type { PlanColumn } from '../plan/plan.ts';
import type { Term } from '../plan/term.ts';
import { argumentsOf, resultOver } from '../run/aggregate.ts';
import type { Trail } from '../sequences/trail.ts';
import type { Call, Name, Node } from '../syntax/ast.ts';
import { STRING } from '../types/coercion.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { unknownColumn } from './scope.ts';
import { aggregateCall } from './select-binder.ts';

export interface MatchScope {
  /** Their names in upper case. */
  readonly variables: readonly string[];
  readonly trail: Trail;
  /** The first key of `order by`. */
  readonly time: Node;
}

/** A column of one of a variable's rows, or of the match's if there is no variable. */
export interface Selection {
  readonly position: number;
  readonly variable: number | undefined;
  readonly row: 'first' | 'last' | 'some';
}

/** Binds an expression on one row, whose columns may have a pattern's variable before them. */
class RowBinder extends ExpressionBinder {
  readonly #names: readonly string[];
  readonly #found = new Set<number | undefined>();

  constructor(columns: readonly PlanColumn[], context: BindContext, names: readonly string[]) {
    super(columns, context);
    this.#names = names;
  }

  /** The one whose rows the expression is about. */
  get variable(): number | undefined {
    if (this.#found.size > 1)
      throw new InvalidExpression(
        "This reads one variable's rows, so write the same variable before each column.",
      );
    return [...this.#found][0];
  }

  override resolve(name: Name): Expression | undefined {
    if (this.isVariable(name)) return super.resolve(name);
    const isQualified = name.parts.length > 1 && this.noteVariable(at(name.parts, 0));
    if (!isQualified) this.#found.add(undefined);
    if (!isQualified) return super.resolve(name);
    const own = { ...name, parts: name.parts.slice(1) };
    const column = super.resolve(own);
    if (!column && !this.context.allowAbsentColumns) throw unknownColumn(this.columns, own);
    return column;
  }

  /** False if the pattern has no such variable. */
  noteVariable(name: string): boolean {
    const variable = this.#names.indexOf(name.toUpperCase());
    if (variable >= 0) this.#found.add(variable);
    return variable >= 0;
  }
}

/** Binds `measures` and `define`, whose expressions read the trail. A column stands for the last row of its variable. */
export class MatchBinder extends ExpressionBinder {
  readonly reads = new Set<number>();
  /** What the calls and names that give one row's column stand for. */
  readonly selections = new Map<Node, Selection>();
  /** The variable whose condition is being bound. */
  defined: number | undefined;
  /** A condition has read the match's earlier rows. */
  remembers = false;
  lookback = 0;
  readonly #scope: MatchScope;

  constructor(columns: readonly PlanColumn[], context: BindContext, scope: MatchScope) {
    super(columns, context);
    this.#scope = scope;
  }

  protected override bindNode(node: Node): Expression {
    if (node.kind === 'subquery')
      throw new InvalidExpression('A pattern cannot have a subquery. Join it in a "with" table first.');
    if (node.kind === 'name' && !this.isVariable(node)) return this.#ofRow(node, node, 'last', 0);
    if (node.kind !== 'call' || node.over) return super.bindNode(node);
    const definition = this.definitionOf(node);
    if (definition.kind === 'navigation' || ['first', 'last'].includes(node.name))
      return this.#navigation(node);
    return definition.kind === 'aggregate' ? this.#aggregate(node, definition) : super.bindNode(node);
  }

  #navigation(node: Call): Expression {
    const [{ name, args }, { trail, variables, time }] = [node, this.#scope];
    const isBare = name === 'classifier' || name === 'match_rowtime';
    if (
      node.distinct ||
      node.filter ||
      node.ignoreNulls ||
      (isBare ? args.length > 0 : args.length < 1 || args.length > 2)
    )
      throw new InvalidExpression(
        isBare ? `"${name}" takes no arguments.` : `Write it like ${name}(A.price), or ${name}(A.price, 2).`,
      );
    if (name === 'classifier')
      return { type: STRING, evaluate: () => variables[trail.variables.at(-1) as number] ?? null };
    if (isBare) return this.#ofRow(node, time, 'last', 0);
    const count = args[1] ? constantValue(this.bind(args[1]), 'The number of rows') : Number(name === 'prev');
    if (typeof count !== 'number' || !Number.isInteger(count) || count < 0 || count > LIMITS.patternLength)
      throw new SqlError(
        `The number of rows is a whole number from 0 to ${LIMITS.patternLength}.`,
        at(args, 1).at,
      );
    return this.#ofRow(node, at(args, 0), name as 'first' | 'last' | 'prev', count);
  }

  /** `first` and `last` count among the variable's rows, and `prev` back from its last among the partition's. */
  #ofRow(node: Node, operand: Node, way: 'first' | 'last' | 'prev', count: number): Expression {
    const [{ trail }, binder] = [this.#scope, this.#rowBinder()];
    const term = this.#noting(binder.bind(operand));
    const { variable } = binder;
    const isOwnRow =
      (variable === undefined || variable === this.defined) &&
      (way === 'prev' || (way === 'last' && count === 0));
    this.remembers ||= this.defined !== undefined && !isOwnRow;
    if (way === 'prev') this.lookback = Math.max(this.lookback, count);
    else if (term.position !== undefined && count === 0)
      this.selections.set(node, { position: term.position, variable, row: way });
    const places = trail.placesOf(variable);
    const placeOf = {
      first: () => places[count],
      last: () => places[places.length - 1 - count],
      prev: () => (places.at(-1) ?? -1) - count,
    }[way];
    return {
      type: term.type,
      evaluate() {
        const row = trail.rows[placeOf() ?? -1];
        return row ? term.evaluate(row) : null;
      },
    };
  }

  #aggregate(node: Call, definition: FunctionDefinition & { kind: 'aggregate' }): Expression {
    const [{ trail }, binder, [only]] = [this.#scope, this.#rowBinder(), node.args];
    const countsRows =
      node.name === 'count' &&
      only?.kind === 'star' &&
      only.qualifier !== undefined &&
      binder.noteVariable(only.qualifier);
    const own = countsRows ? { ...node, args: [{ ...only, qualifier: undefined }] } : node;
    const { result: call, operands } = binder.withParts(() =>
      this.#noting(aggregateCall(own, definition, binder)),
    );
    const [{ variable }, position] = [binder, operands[0]?.position];
    this.remembers ||= this.defined !== undefined;
    if (['min', 'max'].includes(node.name) && !node.filter && position !== undefined)
      this.selections.set(node, { position, variable, row: 'some' });
    const places = trail.placesOf(variable);
    return {
      type: call.aggregate.type,
      evaluate: () => {
        this.context.execution.spend(places.length);
        return resultOver(
          call,
          places.map((place) => argumentsOf(call, at(trail.rows, place))),
        );
      },
    };
  }

  #rowBinder(): RowBinder {
    return new RowBinder(this.columns, this.context, this.#scope.variables);
  }

  #noting<Bound extends Pick<Term, 'reads'>>(bound: Bound): Bound {
    for (const position of bound.reads) this.reads.add(position);
    return bound;
  }
}
