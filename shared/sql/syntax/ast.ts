import type { DataType, Value } from '../../core/values/types.ts';
import type { Position } from '../errors.ts';

/** The SQL that the engine understands. The parser's tree is translated to this, or refused. */

interface Located {
  readonly at: Position;
}

export interface Literal extends Located {
  readonly kind: 'literal';
  readonly type: DataType;
  readonly value: Value;
}

export interface Name extends Located {
  readonly kind: 'name';
  readonly parts: readonly string[];
}

/** A function or an operator. The name is in lower case. */
export interface Call extends Located {
  readonly kind: 'call';
  readonly name: string;
  readonly args: readonly Node[];
  readonly distinct?: boolean;
  readonly ignoreNulls?: boolean;
  readonly filter?: Node;
  readonly over?: Window;
  readonly withinGroup?: readonly Ordering[];
  /** It was written as `x.name`, not as `x['name']`. */
  readonly isField?: boolean;
  /** For each argument, the name after it in `struct(x as name)`. */
  readonly aliases?: readonly (string | undefined)[];
  /** For each argument, the name before it in `explode(collection => x)`. */
  readonly parameterNames?: readonly (string | undefined)[];
}

export interface Cast extends Located {
  readonly kind: 'cast';
  readonly operand: Node;
  readonly type: DataType;
  /** `literal` is `date '2024-03-05'`, which must be valid. */
  readonly mode: 'cast' | 'try' | 'literal';
}

export interface Subquery extends Located {
  readonly kind: 'subquery';
  readonly use: 'scalar' | 'exists' | 'in';
  readonly query: Query;
  /** What stands before `in`. */
  readonly operands: readonly Node[];
}

export interface Lambda extends Located {
  readonly kind: 'lambda';
  readonly parameters: readonly string[];
  readonly body: Node;
}

export interface Star extends Located {
  readonly kind: 'star';
  readonly qualifier?: string;
  readonly except: readonly Name[];
}

export type Node = Literal | Name | Call | Cast | Subquery | Lambda | Star;

export interface Ordering {
  readonly node: Node;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface FrameBound {
  readonly side: 'preceding' | 'current' | 'following';
  /** Absent for "unbounded" and for the current row. */
  readonly distance?: Node;
}

export interface Frame {
  readonly unit: 'rows' | 'range';
  readonly start: FrameBound;
  readonly end: FrameBound;
}

export interface Window {
  readonly partitionBy: readonly Node[];
  readonly orderBy: readonly Ordering[];
  readonly frame?: Frame;
}

export interface SelectItem {
  readonly node: Node;
  /** Several only for a function that makes several columns, such as `posexplode`. */
  readonly aliases: readonly string[];
}

export interface TableAlias {
  readonly name: string;
  readonly columns: readonly string[];
}

export type JoinType = 'inner' | 'left' | 'right' | 'full' | 'semi' | 'anti';

export interface Join extends Located {
  readonly kind: 'join';
  readonly type: JoinType;
  readonly left: From;
  readonly right: From;
  readonly on?: Node;
  readonly using?: readonly Name[];
}

interface LateralView extends Located {
  readonly kind: 'lateral';
  readonly input: From | undefined;
  readonly generator: Node;
  readonly alias: TableAlias;
  readonly outer: boolean;
}

/** What stands in `pattern (...)`. */
export type Pattern =
  | (Located & { readonly form: 'variable'; readonly name: string })
  | { readonly form: 'series' | 'choice'; readonly parts: readonly Pattern[] }
  | (Located & {
      readonly form: 'repeat';
      readonly part: Pattern;
      readonly least: number;
      readonly most: number;
      readonly isGreedy: boolean;
    });

/** Where the search goes on after a match. `first` and `last` are rows of a variable. */
export interface Skip extends Located {
  readonly to: 'past' | 'next' | 'first' | 'last';
  readonly variable?: string;
}

/** `match_recognize`. */
export interface Recognize extends Located {
  readonly kind: 'recognize';
  readonly input: From;
  readonly partitionBy: readonly Node[];
  readonly orderBy: readonly Ordering[];
  readonly measures: readonly { readonly name: string; readonly node: Node; readonly isFinal: boolean }[];
  readonly hasAllRows: boolean;
  readonly skip: Skip;
  readonly pattern: Pattern;
  readonly within?: Node;
  readonly definitions: readonly (Located & { readonly name: string; readonly node: Node })[];
  readonly alias?: TableAlias;
}

export type From =
  | (Located & { readonly kind: 'table'; readonly name: string; readonly alias?: TableAlias })
  | (Located & { readonly kind: 'derived'; readonly query: Query; readonly alias?: TableAlias })
  | Join
  | LateralView
  | Recognize;

export interface Select extends Located {
  readonly kind: 'select';
  readonly distinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: From;
  readonly where?: Node;
  readonly groupBy: readonly Node[] | 'all';
  /** For `rollup`, `cube` and `grouping sets`: the keys of each grouping, as positions in `groupBy`. */
  readonly groupingSets?: readonly (readonly number[])[];
  readonly having?: Node;
}

export interface SetOperation extends Located {
  readonly kind: 'set';
  readonly operator: 'union' | 'intersect' | 'except';
  readonly all: boolean;
  readonly left: QueryBody;
  readonly right: QueryBody;
}

export type QueryBody = Select | SetOperation | Query;

export interface Query extends Located {
  readonly kind: 'query';
  readonly with: readonly { readonly alias: TableAlias; readonly query: Query }[];
  readonly body: QueryBody;
  readonly orderBy: readonly Ordering[];
  readonly limit?: Node;
  readonly offset?: Node;
}

export function call(name: string, args: readonly Node[], at: Position): Call {
  return { kind: 'call', name, args, at };
}

/** The expressions directly inside a node. A subquery's own expressions belong to its own scope. */
export function childrenOf(node: Node): readonly Node[] {
  switch (node.kind) {
    case 'call': {
      const orderings = [...(node.over?.orderBy ?? []), ...(node.withinGroup ?? [])].map(
        (order) => order.node,
      );
      return [
        ...node.args,
        ...(node.filter ? [node.filter] : []),
        ...(node.over?.partitionBy ?? []),
        ...orderings,
      ];
    }
    case 'cast':
      return [node.operand];
    case 'subquery':
      return node.operands;
    case 'lambda':
      return [node.body];
    default:
      return [];
  }
}

export function contains(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || childrenOf(node).some((child) => contains(child, test));
}

/** The same expression, with other nodes wherever `replace` gives one. It leaves subqueries' own expressions alone. */
export function replaced(node: Node, replace: (node: Node) => Node | undefined): Node {
  const visit = (child: Node): Node => replaced(child, replace);
  const inOrder = (ordering: Ordering): Ordering => ({ ...ordering, node: visit(ordering.node) });
  const own = replace(node);
  if (own || !contains(node, (inner) => replace(inner) !== undefined)) return own ?? node;
  if (node.kind === 'cast') return { ...node, operand: visit(node.operand) };
  if (node.kind === 'subquery') return { ...node, operands: node.operands.map(visit) };
  if (node.kind === 'lambda') return { ...node, body: visit(node.body) };
  const { args, filter, over, withinGroup } = node as Call;
  return {
    ...(node as Call),
    args: args.map(visit),
    filter: filter && visit(filter),
    over: over && { ...over, partitionBy: over.partitionBy.map(visit), orderBy: over.orderBy.map(inOrder) },
    withinGroup: withinGroup?.map(inOrder),
  };
}
