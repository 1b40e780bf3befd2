import { at } from '../../core/collections.ts';
import { InvalidExpression } from '../../core/errors.ts';
import type { DataType } from '../../core/values/types.ts';
import { locate, SqlError } from '../errors.ts';
import { columnAt, type Expression } from '../expression.ts';
import type { FunctionDefinition, WindowFunction } from '../functions/definition.ts';
import type { AggregateCall, Aggregation, Order, PlanColumn, WindowCall } from '../plan/plan.ts';
import { BEYOND_THE_ROW, type Term } from '../plan/term.ts';
import { overFrame } from '../run/window.ts';
import type { Call, Frame, Name, Node, Ordering, Select, Window } from '../syntax/ast.ts';
import { fingerprint } from '../syntax/print.ts';
import { BOOLEAN, INT } from '../types/coercion.ts';
import { comparator, type SortKey } from '../types/ordering.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { bindFrame, reachOf } from './frame.ts';
import { resolveColumn, sameName } from './scope.ts';
import type { Slots } from './slots.ts';
import type { Alias } from './star.ts';

export interface SelectScope {
  readonly slots: Slots;
  /** For what is bound on the rows before they are grouped. */
  readonly rowContext: BindContext;
  /** Undefined when the select does not aggregate. */
  readonly groupKeys?: readonly Node[];
  readonly groupingSets?: Select['groupingSets'];
}

/**
 * Binds the select list, `having` and `order by`, where aggregates, windows and aliases may stand. Each
 * aggregate and window gets a slot after the input's columns, which is filled before these expressions run.
 */
export class SelectBinder extends ExpressionBinder {
  readonly aggregates: AggregateCall[] = [];
  readonly windows: WindowCall[] = [];
  /** The select items that the expression being bound may name. */
  aliases: readonly Alias[] = [];
  /** In `order by` an alias hides a column of the same name; elsewhere the column wins. */
  aliasesFirst = false;
  allowsWindows = true;
  /** For each grouping set, the fingerprints of its keys. */
  readonly #groupingSets: readonly ReadonlySet<string | undefined>[] | undefined;
  /** The fingerprints of the distinct keys. Undefined when the select does not aggregate. */
  readonly #groupKeys: ReadonlySet<string> | undefined;
  #insideGroupKey = false;

  readonly sets: Aggregation['sets'];
  readonly #scope: SelectScope;
  /** The fingerprint of each key in turn. */
  readonly #keyList: readonly string[];

  constructor(columns: readonly PlanColumn[], context: BindContext, scope: SelectScope) {
    super(columns, context);
    const { slots, groupKeys, groupingSets: lists } = scope;
    this.#scope = scope;
    this.#keyList = groupKeys?.map((key) => this.#fingerprint(key)) ?? [];
    this.#groupKeys = groupKeys && new Set(this.#keyList);
    this.#groupingSets = lists?.map(
      (positions) => new Set(positions.map((position) => this.#keyList[position])),
    );
    this.sets = lists && { lists, slot: slots.take('grouping', INT) };
  }

  sortKeys(orderings: readonly Ordering[]): Order[] {
    return orderings.map((ordering) => ({ ...ordering, expression: this.orderable(ordering.node) }));
  }

  orderable(node: Node): Term {
    const expression = this.bind(node);
    requireOrderable(expression, node);
    return expression;
  }

  /** A key is computed before the rows are grouped. */
  protected override get attaching(): BindContext {
    return this.#insideGroupKey ? this.#scope.rowContext : this.context;
  }

  protected override bindNode(node: Node): Expression & Pick<Term, 'groupKey'> {
    const aliasIndex = node.kind === 'name' ? this.#aliasFor(node) : -1;
    const alias = this.aliases[aliasIndex];
    if (alias)
      return this.#with({ aliases: this.aliases.slice(0, aliasIndex), aliasesFirst: false }, () =>
        this.bind(alias.node),
      );

    if (!this.#insideGroupKey && this.#groupKeys?.has(this.#fingerprint(node))) {
      this.#insideGroupKey = true;
      const expression = super.bindNode(node);
      this.#insideGroupKey = false;
      const key = this.#fingerprint(node);
      return { ...this.#nullIfRolledUp(expression, key), groupKey: this.#keyList.indexOf(key) };
    }
    if (node.kind !== 'call') return super.bindNode(node);
    const definition = this.definitionOf(node);
    if (definition.kind === 'grouping' && this.#groupingSets && !node.over)
      return definition.bind(this.#groupingArguments(node), this.callContext(node));
    if (node.over && definition.kind !== 'scalar') return this.#window(node, node.over, definition);
    if (definition.kind !== 'aggregate' || !this.#groupKeys) return super.bindNode(node);

    if (definition.needsWindow) throw new InvalidExpression(`"${node.name}" needs "over (order by ...)".`);
    // An aggregate's arguments are on the rows before grouping, where no aggregate may stand.
    const call = aggregateCall(node, definition, new ExpressionBinder(this.columns, this.#scope.rowContext));
    const slot = this.#nextSlot(node.name, call.aggregate.type);
    this.aggregates.push({ ...call, slot });
    return columnAt(slot, call.aggregate.type);
  }

  protected override column(index: number, name: Name): Expression {
    if (this.#groupKeys && !this.#insideGroupKey && !this.#isGroupKey(index)) {
      const fix = 'Add it to "group by", or put it in an aggregate such as max.';
      throw new SqlError(`"${name.parts.join('.')}" has many values in a group. ${fix}`, name.at);
    }
    const expression = super.column(index, name);
    return this.#insideGroupKey ? expression : this.#nullIfRolledUp(expression, `#${index}()`);
  }

  /** Whether the grouping set that made a row leaves this key out. The row holds the set's number. */
  #isRolledUp(key: string): Expression {
    const answers = this.#groupingSets?.map((keys) => !keys.has(key)) ?? [];
    const slot = this.sets?.slot ?? BEYOND_THE_ROW;
    this.noteRead(BEYOND_THE_ROW);
    this.noteRead(slot);
    return { type: BOOLEAN, evaluate: (row) => at(answers, row[slot] as number) };
  }

  #nullIfRolledUp(expression: Expression, key: string): Expression {
    if (!this.#groupingSets) return expression;
    const isRolledUp = this.#isRolledUp(key);
    return {
      type: expression.type,
      evaluate: (row) => (isRolledUp.evaluate(row) ? null : expression.evaluate(row)),
    };
  }

  #groupingArguments({ name, args }: Call): Expression[] {
    const keys = args.length > 0 ? args.map((key) => this.#fingerprint(key)) : [...(this.#groupKeys ?? [])];
    if (keys.every((key) => this.#groupKeys?.has(key))) return keys.map((key) => this.#isRolledUp(key));
    throw new InvalidExpression(`"${name}" takes only keys of "group by".`);
  }

  #aliasFor(name: Name): number {
    if (name.parts.length > 1 || this.isVariable(name)) return -1;
    const index = this.aliases.findIndex((alias) => sameName(alias.name, name.parts[0]));
    if (index < 0 || this.aliasesFirst) return index;
    const column = resolveColumn(this.columns, name);
    const isUsable = column && (!this.#groupKeys || this.#insideGroupKey || this.#isGroupKey(column.index));
    return isUsable ? -1 : index;
  }

  #window(node: Call, over: Window, definition: FunctionDefinition): Expression {
    if (!this.allowsWindows)
      throw new InvalidExpression(
        'A window belongs in the select list or "order by", and not inside another.',
      );
    const { result: call, reads } = this.withParts(() =>
      this.#with({ allowsWindows: false }, () => {
        const orderBy = this.sortKeys(over.orderBy);
        return {
          function: this.#windowFunction(node, over.frame, orderBy, definition),
          partitionBy: over.partitionBy.map((key) => this.orderable(key)),
          orderBy,
        };
      }),
    );
    const slot = this.#nextSlot(node.name, call.function.type);
    this.windows.push({ ...call, name: node.name, reads, slot, reachMs: reachOf(over.frame) });
    return columnAt(slot, call.function.type);
  }

  #windowFunction(
    node: Call,
    frame: Frame | undefined,
    orderBy: readonly SortKey[],
    definition: FunctionDefinition,
  ): WindowFunction {
    if (node.distinct || node.filter)
      throw new InvalidExpression('"distinct" and "filter" cannot be used with "over".');
    if (definition.kind === 'aggregate') {
      if (definition.needsWindow && orderBy.length === 0)
        throw new InvalidExpression(`"${node.name}" needs "order by" in its window.`);
      const edges = bindFrame(frame, orderBy, (distance) => this.bind(distance), this.callContext(node));
      return overFrame(aggregateCall(node, definition, this), edges, this.context.execution);
    }
    if (definition.kind !== 'window')
      throw new InvalidExpression(`"${node.name}" cannot be used with "over".`);
    if (orderBy.length === 0 || frame)
      throw new InvalidExpression(`"${node.name}" needs "order by" in its window, and no frame.`);
    return this.apply(node, definition);
  }

  #nextSlot(name: string, type: DataType): number {
    const slot = this.#scope.slots.take(name, type);
    this.noteRead(BEYOND_THE_ROW);
    this.noteRead(slot);
    return slot;
  }

  #isGroupKey(index: number): boolean {
    return this.#groupKeys?.has(`#${index}()`) ?? false;
  }

  #fingerprint(node: Node): string {
    return fingerprint(node, (name) => {
      const column = resolveColumn(this.columns, name);
      return (column ? [`#${column.index}`, ...column.fields] : name.parts).join('.').toLowerCase();
    });
  }

  #with<Result>(
    changes: Partial<Pick<SelectBinder, 'aliases' | 'aliasesFirst' | 'allowsWindows'>>,
    work: () => Result,
  ): Result {
    const { aliases, aliasesFirst, allowsWindows } = this;
    Object.assign(this, changes);
    const result = work();
    Object.assign(this, { aliases, aliasesFirst, allowsWindows });
    return result;
  }
}

export function requireOrderable({ type }: Pick<Expression, 'type'>, { at }: { at: Node['at'] }): void {
  locate(at, () => comparator(type));
}

export function aggregateCall(
  node: Call,
  definition: Extract<FunctionDefinition, { kind: 'aggregate' }>,
  binder: ExpressionBinder,
): Omit<AggregateCall, 'slot'> {
  const { result, reads } = binder.withParts(() => ({
    filter: node.filter && binder.condition(node.filter),
    aggregate: binder.apply(node, definition),
  }));
  return { ...result, name: node.name, distinct: node.distinct ?? false, reads };
}
