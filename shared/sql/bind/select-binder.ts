import { InvalidExpression } from '../../core/errors.ts';
import { locate, SqlError } from '../errors.ts';
import { columnAt, type Expression } from '../expression.ts';
import type { FunctionDefinition, WindowFunction } from '../functions/definition.ts';
import type { AggregateCall } from '../run/aggregate.ts';
import { BEYOND_THE_ROW } from '../run/project.ts';
import type { RelationColumn } from '../run/relation.ts';
import type { SortKey } from '../run/sort.ts';
import { overFrame, type WindowCall } from '../run/window.ts';
import type { Call, Frame, Name, Node, Ordering, Window } from '../syntax/ast.ts';
import { fingerprint } from '../syntax/print.ts';
import { comparator } from '../types/ordering.ts';
import type { BindContext } from './context.ts';
import { ExpressionBinder } from './expression-binder.ts';
import { resolveColumn, sameName } from './scope.ts';

export interface Alias {
  readonly name: string;
  readonly node: Node;
}

const WHOLE_PARTITION: Frame = {
  unit: 'rows',
  start: Number.NEGATIVE_INFINITY,
  end: Number.POSITIVE_INFINITY,
};
const UP_TO_PEERS: Frame = { unit: 'range', start: Number.NEGATIVE_INFINITY, end: 0 };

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
  /** Undefined when the select does not aggregate. */
  readonly #groupKeys: ReadonlySet<string> | undefined;
  #insideGroupKey = false;

  constructor(
    columns: readonly RelationColumn[],
    context: BindContext,
    groupKeys: readonly Node[] | undefined,
  ) {
    super(columns, context);
    this.#groupKeys = groupKeys && new Set(groupKeys.map((key) => this.#fingerprint(key)));
  }

  sortKeys(orderings: readonly Ordering[]): SortKey[] {
    return orderings.map((ordering) => ({ ...ordering, expression: this.orderable(ordering.node) }));
  }

  orderable(node: Node): Expression {
    const expression = this.bind(node);
    requireOrderable(expression, node);
    return expression;
  }

  protected override bindNode(node: Node): Expression {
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
      return expression;
    }
    if (node.kind !== 'call') return super.bindNode(node);
    const definition = this.definitionOf(node);
    if (node.over && definition.kind !== 'scalar') return this.#window(node, node.over, definition);
    if (definition.kind !== 'aggregate' || !this.#groupKeys) return super.bindNode(node);

    // An aggregate's arguments are on the rows before grouping, where no aggregate may stand.
    const call = aggregateCall(node, definition, new ExpressionBinder(this.columns, this.context));
    const slot = this.#nextSlot();
    this.aggregates.push({ ...call, slot });
    return columnAt(slot, call.aggregate.type);
  }

  protected override column(index: number, name: Name): Expression {
    if (this.#groupKeys && !this.#insideGroupKey && !this.#isGroupKey(index)) {
      const fix = 'Add it to "group by", or put it in an aggregate such as max.';
      throw new SqlError(`"${name.parts.join('.')}" has many values in a group. ${fix}`, name.at);
    }
    return super.column(index, name);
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
    const call = this.#with({ allowsWindows: false }, () => ({
      function: this.#windowFunction(node, over, definition),
      partitionBy: over.partitionBy.map((key) => this.orderable(key)),
      orderBy: this.sortKeys(over.orderBy),
    }));
    const slot = this.#nextSlot();
    this.windows.push({ ...call, slot });
    return columnAt(slot, call.function.type);
  }

  #windowFunction(node: Call, { orderBy, frame }: Window, definition: FunctionDefinition): WindowFunction {
    if (node.distinct || node.filter)
      throw new InvalidExpression('"distinct" and "filter" cannot be used with "over".');
    if (definition.kind === 'aggregate') {
      const ownFrame = frame ?? (orderBy.length > 0 ? UP_TO_PEERS : WHOLE_PARTITION);
      return overFrame(aggregateCall(node, definition, this), ownFrame, this.context.execution);
    }
    if (definition.kind !== 'window')
      throw new InvalidExpression(`"${node.name}" cannot be used with "over".`);
    if (orderBy.length === 0 || frame)
      throw new InvalidExpression(`"${node.name}" needs "order by" in its window, and no frame.`);
    return this.apply(node, definition);
  }

  #nextSlot(): number {
    this.noteRead(BEYOND_THE_ROW);
    return this.columns.length + this.aggregates.length + this.windows.length;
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

function aggregateCall(
  node: Call,
  definition: Extract<FunctionDefinition, { kind: 'aggregate' }>,
  binder: ExpressionBinder,
): Omit<AggregateCall, 'slot'> {
  const filter = node.filter && binder.condition(node.filter);
  return { aggregate: binder.apply(node, definition), distinct: node.distinct ?? false, filter };
}
