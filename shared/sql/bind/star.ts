import { columnIndex, type DataType } from '../../core/values/types.ts';
import { unknownTable } from '../check.ts';
import { SqlError } from '../errors.ts';
import type { PlanColumn } from '../plan/plan.ts';
import type { Name, Node, Star } from '../syntax/ast.ts';
import { requireColumn, resolveColumn, sameName } from './scope.ts';

export interface Alias {
  readonly name: string;
  readonly node: Node;
}

/** The columns that `*` or `name.*` stands for, in a select list or among a function's arguments. */
export function expandStar(star: Star, columns: readonly PlanColumn[]): Alias[] {
  const excepted = star.except.map((name) => columns[requireColumn(columns, name)]);
  const covered = columns.filter(({ qualifier, isHidden }) =>
    star.qualifier ? sameName(qualifier, star.qualifier) : !isHidden,
  );
  if (covered.length > 0) {
    return covered
      .filter((column) => !excepted.includes(column))
      .map((column) => ({ name: column.name, node: nameOf(column, star) }));
  }
  if (!star.qualifier) throw new SqlError('"*" needs a "from" clause.', star.at);
  const parts = star.qualifier.split('.');
  const struct = typeNamed({ kind: 'name', parts, at: star.at }, columns);
  if (struct?.kind === 'struct')
    return struct.fields.map(({ name }) => ({
      name,
      node: { kind: 'name', parts: [...parts, name], at: star.at },
    }));
  const qualifiers = columns.flatMap(({ qualifier }) => qualifier ?? []);
  throw unknownTable(star.qualifier, qualifiers, star.at);
}

/** The type of a column, or of a field within its structs. */
function typeNamed(name: Name, columns: readonly PlanColumn[]): DataType | undefined {
  const column = resolveColumn(columns, name);
  return column?.fields.reduce(
    (type: DataType | undefined, field) =>
      type?.kind === 'struct' ? type.fields[columnIndex(type.fields, field)]?.type : undefined,
    columns[column.index]?.type,
  );
}

export function nameOf({ qualifier, name }: PlanColumn, { at }: Pick<Node, 'at'>): Name {
  return { kind: 'name', parts: qualifier === undefined ? [name] : [qualifier, name], at };
}
