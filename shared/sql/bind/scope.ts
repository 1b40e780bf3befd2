import { at } from '../../core/collections.ts';
import { lacking } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import { SqlError } from '../errors.ts';
import type { Expression, Values } from '../expression.ts';
import type { PlanColumn } from '../plan/plan.ts';
import type { Name } from '../syntax/ast.ts';

export interface Resolution {
  readonly index: number;
  /** The parts of the name after the column's own, which are fields of a struct or keys of a map. */
  readonly fields: readonly string[];
}

/** How a subquery reaches the row that it is being run for. */
export interface OuterRow {
  resolve(name: Name): Expression | undefined;
  /** The outer values that the subquery reads; none if it is not correlated. */
  readonly reads: Expression[];
  values: Values;
}

export function sameName(left: string | undefined, right: string | undefined): boolean {
  return left?.toLowerCase() === right?.toLowerCase();
}

/** @throws SqlError if the name fits more than one column. */
export function resolveColumn(
  columns: readonly PlanColumn[],
  { parts, at: position }: Name,
): Resolution | undefined {
  const [first, second] = parts;
  const indexesWhere = (test: (column: PlanColumn) => boolean): number[] =>
    columns.flatMap((column, index) => (test(column) ? [index] : []));
  const qualified = indexesWhere(
    ({ qualifier, name }) => sameName(qualifier, first) && sameName(name, second),
  );
  const matches =
    qualified.length > 0
      ? qualified
      : indexesWhere(({ name, isHidden }) => !isHidden && sameName(name, first));
  if (matches.length > 1) {
    const choices = matches.map((index) => `"${qualifiedName(at(columns, index))}"`).join(' or ');
    throw new SqlError(`"${parts.join('.')}" is ambiguous: it could be ${choices}.`, position);
  }
  if (matches.length === 1)
    return { index: at(matches, 0), fields: parts.slice(qualified.length > 0 ? 2 : 1) };
  const [ofOuterRow] = indexesWhere(({ outerName }) => sameName(outerName, parts.join('.')));
  return ofOuterRow === undefined ? undefined : { index: ofOuterRow, fields: [] };
}

/** The index of the one column that has this name. @throws SqlError */
export function requireColumn(columns: readonly PlanColumn[], name: Name): number {
  const column = resolveColumn(columns, name);
  if (!column) throw unknownColumn(columns, name);
  return column.index;
}

export function unknownColumn(columns: readonly PlanColumn[], { parts, at: position }: Name): SqlError {
  const name = parts.join('.');
  const validNames = columns.map((column) => (parts.length > 1 ? qualifiedName(column) : column.name));
  return lacking(
    parts.at(-1),
    new SqlError(`Unknown column "${name}".${suggestion(name, validNames)}`, position),
  );
}

function qualifiedName({ qualifier, name }: PlanColumn): string {
  return qualifier ? `${qualifier}.${name}` : name;
}
