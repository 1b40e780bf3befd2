import { SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import {
  childrenOf,
  type From,
  type Join,
  type JoinType,
  type Query,
  type QueryBody,
  type Select,
  type SelectItem,
  type SetOperation,
  type TableAlias,
} from './ast.ts';
import { ExpressionReader } from './read-expression.ts';
import { readGroupBy } from './read-grouping.ts';
import { readOrdering } from './read-window.ts';
import type { Tree, TreeReader } from './tree.ts';

const JOIN_TYPES = new Map<string, JoinType>([
  ['Join', 'inner'],
  ['Inner', 'inner'],
  ['CrossJoin', 'inner'],
  ['Left', 'left'],
  ['LeftOuter', 'left'],
  ['Right', 'right'],
  ['RightOuter', 'right'],
  ['FullOuter', 'full'],
  ['Semi', 'semi'],
  ['LeftSemi', 'semi'],
  ['Anti', 'anti'],
  ['LeftAnti', 'anti'],
]);

const SELECT_CLAUSES = ['distinct', 'projection', 'from', 'lateral_views', 'selection', 'group_by', 'having'];
/** These change nothing in the answer. */
const SELECT_TRIMMINGS = ['named_window', 'window_before_qualify', 'flavor', 'optimizer_hints'];

export class QueryReader {
  readonly #reader: TreeReader;

  constructor(reader: TreeReader) {
    this.#reader = reader;
  }

  readonly query = (tree: Tree): Query => {
    const reader = this.#reader;
    const at = reader.position(tree);
    const { read } = new ExpressionReader(reader, this.query, tree.body.Select?.named_window);
    reader.only(tree, 'with', 'body', 'order_by', 'limit_clause');
    reader.only(tree.with, 'cte_tables');
    reader.only(tree.order_by, 'kind');
    const limits =
      tree.limit_clause && (tree.limit_clause.LimitOffset ?? reader.refuse('limit a, b', tree.limit_clause));
    reader.only(limits, 'limit', 'offset');
    const orderings = tree.order_by
      ? (tree.order_by.kind.Expressions ?? reader.refuse('order by all', tree.order_by))
      : [];
    return {
      kind: 'query',
      with: (tree.with?.cte_tables ?? []).map((table: Tree) => {
        reader.only(table, 'alias', 'query');
        return { alias: this.#alias(table.alias), query: this.query(table.query) };
      }),
      body: this.#body(tree.body),
      orderBy: orderings.map((ordering: Tree) => readOrdering(reader, ordering, read)),
      limit: limits?.limit ? read(limits.limit) : undefined,
      offset: limits?.offset ? read(limits.offset.value) : undefined,
      at,
    };
  };

  #body(tree: Tree): QueryBody {
    return this.#reader.nested(tree, () => {
      const [tag, content] = this.#reader.variant(tree);
      if (tag === 'Select') return this.#select(content);
      if (tag === 'Query') return this.query(content);
      if (tag === 'SetOperation') return this.#setOperation(content);
      return tag === 'Values' ? this.#values(content.rows) : this.#reader.refuse(tag, content);
    });
  }

  #setOperation({ left, op, set_quantifier: quantifier, right }: Tree): SetOperation {
    if (!['All', 'Distinct', 'None'].includes(quantifier)) this.#reader.refuse(`${op} ${quantifier}`, right);
    const operator = op === 'Minus' ? 'except' : op.toLowerCase();
    const sides = { left: this.#body(left), right: this.#body(right) };
    return { kind: 'set', operator, all: quantifier === 'All', ...sides, at: sides.right.at };
  }

  /** An inline table is a union of one-row selects, balanced so that a long one does not nest deeply. */
  #values(rows: readonly Tree[]): QueryBody {
    const at = this.#reader.position(rows);
    if (rows.length > 1) {
      const [left, right] = [rows.slice(0, rows.length >> 1), rows.slice(rows.length >> 1)];
      return {
        kind: 'set',
        operator: 'union',
        all: true,
        left: this.#values(left),
        right: this.#values(right),
        at,
      };
    }
    const expressions = new ExpressionReader(this.#reader, this.query);
    const { items: cells, aliases } = expressions.withAliases(rows[0].content);
    const items = cells.map((cell, index) => ({
      node: expressions.read(cell),
      aliases: [aliases[index] ?? `col${index + 1}`],
    }));
    return { kind: 'select', distinct: false, items, groupBy: [], at };
  }

  #select(tree: Tree): Select {
    const reader = this.#reader;
    const at = reader.position(tree);
    const expressions = new ExpressionReader(reader, this.query, tree.named_window);
    reader.only(tree, ...SELECT_CLAUSES, ...SELECT_TRIMMINGS);
    if (tree.flavor !== 'Standard' || tree.projection.length === 0)
      reader.refuse('a query without a select list', tree);
    if (tree.distinct?.On) reader.refuse('distinct on', tree.distinct, 'Use row_number().');
    return {
      kind: 'select',
      distinct: tree.distinct === 'Distinct',
      items: tree.projection.map((item: Tree) => this.#item(item, expressions)),
      from: this.#from(tree, expressions),
      where: tree.selection ? expressions.read(tree.selection) : undefined,
      ...readGroupBy(reader, tree.group_by, expressions.read),
      having: tree.having ? expressions.read(tree.having) : undefined,
      at,
    };
  }

  #item(tree: Tree, expressions: ExpressionReader): SelectItem {
    const reader = this.#reader;
    const [tag, content] = reader.variant(tree);
    if (tag === 'UnnamedExpr') return { node: expressions.read(content), aliases: [] };
    if (tag === 'ExprWithAlias' || tag === 'ExprWithAliases') {
      const aliases = (content.aliases ?? [content.alias]).map((alias: Tree) => reader.identifier(alias));
      return { node: expressions.read(content.expr), aliases };
    }
    const [prefix, options] = tag === 'QualifiedWildcard' ? content : [undefined, content];
    reader.only(options, 'opt_except');
    const qualifier =
      prefix && reader.objectName(prefix.ObjectName ?? reader.refuse('expression.*', prefix)).join('.');
    const { first_element: first, additional_elements: others = [] } = options.opt_except ?? {};
    const except = (first ? [first, ...others] : []).map((name) => expressions.name([name]));
    return { node: { kind: 'star', qualifier, except, at: reader.position(tree) }, aliases: [] };
  }

  #from(select: Tree, expressions: ExpressionReader): From | undefined {
    let from: From | undefined;
    if (select.from.length > LIMITS.depth) {
      throw new SqlError(`A select reads more than ${LIMITS.depth} tables.`, this.#reader.position(select));
    }
    for (const tree of select.from) {
      const right = this.#joined(tree, expressions);
      from = from ? { kind: 'join', type: 'inner', left: from, right, at: right.at } : right;
    }
    for (const view of select.lateral_views) {
      const generator = expressions.read(view.lateral_view);
      const name = this.#reader.objectName(view.lateral_view_name).join('.');
      const columns = view.lateral_col_alias.map((alias: Tree) => this.#reader.identifier(alias));
      from = {
        kind: 'lateral',
        input: from,
        generator,
        alias: { name, columns },
        outer: view.outer,
        at: generator.at,
      };
    }
    return from;
  }

  #joined({ relation, joins }: Tree, expressions: ExpressionReader): From {
    const tables: { table: From; how: Tree; on: Tree }[] = [];
    for (const join of [{ relation }, ...joins]) {
      this.#reader.only(join, 'relation', 'join_operator');
      const [table, before] = [this.#relation(join.relation, expressions), tables.at(-1)];
      const clause = this.#reader.prepared.clauseAt(table.at);
      if (clause && before && table.kind === 'lateral') {
        const alias = join.relation.Table.alias ? table.alias : undefined;
        // The condition of the table's own join follows the clause.
        Object.assign(before, {
          table: { ...clause(childrenOf(table.generator)), input: before.table, alias },
          on: join,
        });
      } else tables.push({ table, how: join, on: join });
    }
    return tables
      .slice(1)
      .reduce(
        (left, { table, how, on }) => this.#join(left, table, how, on, expressions),
        tables[0]?.table as From,
      );
  }

  #join(left: From, right: From, how: Tree, condition: Tree, expressions: ExpressionReader): Join {
    const [[operator], [, constraint]] = [
      this.#reader.variant(how.join_operator),
      this.#reader.variant(condition.join_operator),
    ];
    const type = JOIN_TYPES.get(operator) ?? this.#reader.refuse(`${operator} join`, how);
    if (constraint === 'Natural') this.#reader.refuse('natural join', how, 'Name the columns with "using".');
    const on = constraint.On ? expressions.read(constraint.On) : undefined;
    const using = constraint.Using?.map((parts: Tree[]) =>
      expressions.name(parts.map((part) => part.Identifier)),
    );
    return { kind: 'join', type, left, right, on, using, at: right.at };
  }

  #relation(tree: Tree, expressions: ExpressionReader): From {
    const [tag, content] = this.#reader.variant(tree);
    const at = this.#reader.position(tree);
    if (tag === 'NestedJoin' && !content.alias) return this.#joined(content.table_with_joins, expressions);
    if (tag !== 'Table' && tag !== 'Derived') this.#reader.refuse(tag, content);
    this.#reader.only(content, 'name', 'subquery', 'alias', 'args');
    const alias = content.alias ? this.#alias(content.alias) : undefined;
    if (tag === 'Derived') return { kind: 'derived', query: this.query(content.subquery), alias, at };
    const name = this.#reader.objectName(content.name).join('.');
    if (!content.args) return { kind: 'table', name, alias, at };
    // A function as a table is a lateral view of nothing.
    const generator = expressions.read({
      Function: { name: content.name, args: { List: content.args }, within_group: [] },
    });
    return {
      kind: 'lateral',
      input: undefined,
      generator,
      alias: alias ?? { name, columns: [] },
      outer: false,
      at,
    };
  }

  #alias(tree: Tree): TableAlias {
    this.#reader.only(tree, 'name', 'columns', 'explicit');
    const columns = tree.columns.map(({ name }: Tree) => this.#reader.identifier(name));
    return { name: this.#reader.identifier(tree.name), columns };
  }
}
