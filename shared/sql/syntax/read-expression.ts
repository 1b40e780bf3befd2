import { locate, type Position, SqlError } from '../errors.ts';
import {
  type Call,
  call,
  childrenOf,
  type Literal,
  type Name,
  type Node,
  type Query,
  type Window,
} from './ast.ts';
import { numberLiteral, stringLiteral } from './literals.ts';
import { readOperator } from './read-operators.ts';
import { readOrdering, readWindow } from './read-window.ts';
import type { Tree, TreeReader } from './tree.ts';
import { parseCastType } from './type-names.ts';

/** `x is true` and its kin, as the constant that `x` is compared with and whether that is negated. */
const TRUTH_TESTS = new Map<string, [boolean | null, boolean]>([
  ['IsTrue', [true, false]],
  ['IsNotTrue', [true, true]],
  ['IsFalse', [false, false]],
  ['IsNotFalse', [false, true]],
  ['IsUnknown', [null, false]],
  ['IsNotUnknown', [null, true]],
]);

export class ExpressionReader {
  readonly #reader: TreeReader;
  readonly #readQuery: (tree: Tree) => Query;
  /** The definitions in the `window` clause of the select that is being read. */
  readonly #namedWindows: readonly Tree[];

  constructor(reader: TreeReader, readQuery: (tree: Tree) => Query, namedWindows: readonly Tree[] = []) {
    this.#reader = reader;
    this.#readQuery = readQuery;
    this.#namedWindows = namedWindows;
  }

  readonly read = (tree: Tree): Node => this.#reader.nested(tree, () => this.#read(tree));

  name(identifiers: readonly Tree[]): Name {
    const at = this.#reader.position(identifiers);
    return { kind: 'name', parts: identifiers.map((part) => this.#reader.identifier(part)), at };
  }

  /** Parts a list from the names in it, each of which belongs to the item before it. */
  withAliases(trees: readonly Tree[]): { items: Tree[]; aliases: (string | undefined)[] } {
    const names = trees.map((tree) =>
      (tree.Unnamed?.Expr ?? tree).Value
        ? this.#reader.prepared.aliasAt(this.#reader.position(tree))
        : undefined,
    );
    const isItem = (_: unknown, index: number): boolean => names[index] === undefined;
    return { items: trees.filter(isItem), aliases: names.map((_, index) => names[index + 1]).filter(isItem) };
  }

  #read(tree: Tree): Node {
    const [tag, content] = this.#reader.variant(tree);
    if (tag === 'BinaryOp' || tag === 'UnaryOp') return readOperator(this.#reader, tree, this.read);
    const at = this.#reader.position(tree);
    switch (tag) {
      case 'Identifier':
        return this.name([content]);
      case 'CompoundIdentifier':
        return this.name(content);
      case 'Value':
        return this.#value(tree, at);
      case 'Nested':
        return this.read(content);
      case 'Function':
        return this.#function(content, at);
      case 'Cast':
        return this.#cast(content, at);
      case 'Case':
        return this.#case(content, at);
      case 'CompoundFieldAccess':
        return this.#access(content);
      case 'Tuple':
        return this.#tuple(content, at);
      case 'Subquery':
        return { kind: 'subquery', use: 'scalar', query: this.#readQuery(content), operands: [], at };
      case 'Lambda':
        return this.#lambda(content, at);
      default:
        return this.#predicate(tag, content, at);
    }
  }

  #predicate(tag: string, content: Tree, at: Position): Node {
    const not = (node: Node, isNegated: boolean = content.negated): Node =>
      isNegated ? call('not', [node], at) : node;
    const truthTest = TRUTH_TESTS.get(tag);
    if (truthTest)
      return not(call('<=>', [this.read(content), booleanLiteral(truthTest[0], at)], at), truthTest[1]);
    switch (tag) {
      case 'IsNull':
      case 'IsNotNull':
        return call(tag.toLowerCase(), [this.read(content)], at);
      case 'IsDistinctFrom':
      case 'IsNotDistinctFrom':
        return not(call('<=>', content.map(this.read), at), tag === 'IsDistinctFrom');
      case 'Between':
        return not(call('between', [content.expr, content.low, content.high].map(this.read), at));
      case 'In':
        return not(this.#in(content, at));
      case 'Exists':
        return not({
          kind: 'subquery',
          use: 'exists',
          query: this.#readQuery(content.subquery),
          operands: [],
          at,
        });
      case 'Like':
      case 'ILike':
      case 'RLike':
        return this.#like(tag.toLowerCase(), content, at);
      default:
        return this.#reader.refuse(tag, content);
    }
  }

  #like(name: string, content: Tree, at: Position): Node {
    const { negated, expr, pattern, escape_char: escapeCharacter } = content;
    const [text, right] = [this.read(expr), this.read(pattern)];
    // The parser knows `any`, but takes `all (a, b)` and `some (a, b)` for calls.
    const word = content.any ? 'some' : right.kind === 'call' && right.name;
    const isList = word === 'all' || word === 'some';
    this.#reader.only(content, 'negated', 'expr', 'pattern', 'regexp', isList ? 'any' : 'escape_char');
    const patterns = content.any && !pattern.Tuple ? [right] : childrenOf(right);
    // A `not` applies to each pattern, so "not like any" is the opposite of "like all".
    const match = isList
      ? call(`${name} ${(word === 'all') === negated ? 'any' : 'all'}`, [text, ...patterns], at)
      : call(name, escapeCharacter ? [text, right, this.read(escapeCharacter)] : [text, right], at);
    return negated ? call('not', [match], at) : match;
  }

  #tuple(trees: readonly Tree[], at: Position): Node {
    const { items, aliases } = this.withAliases(trees);
    // `(a as x)` is only an expression in brackets, and has no struct to give the name to.
    if (items.length < 2) throw new SqlError('Write a struct of one field as struct(x as name).', at);
    return { ...call('struct', items.map(this.read), at), aliases };
  }

  #value(tree: Tree, at: Position): Node {
    if (this.#reader.prepared.aliasAt(at) !== undefined)
      throw new SqlError('Only a field of a struct takes a name here.', at);
    const standIn = this.#reader.prepared.nodeAt(at);
    if (standIn) return standIn;
    const [tag, value] = this.#reader.variant(tree.Value.value);
    if (tag === 'Number') return numberLiteral(this.#reader.numberText(tree) ?? '', at);
    if (tag === 'Boolean') return booleanLiteral(value, at);
    if (tag === 'Null') return { kind: 'literal', type: { kind: 'null' }, value: null, at };
    return this.#reader.refuse(tag, tree);
  }

  #function(content: Tree, at: Position): Call | Name {
    this.#reader.only(content, 'name', 'args', 'filter', 'null_treatment', 'over', 'within_group');
    // current_date and its kin are read as calls even without brackets, but a column may have that name.
    if (content.args === 'None') return this.name(content.name.map((part: Tree) => part.Identifier));
    const list =
      content.args.List ?? this.#reader.refuse('a subquery without its own brackets', content.args);
    this.#reader.only(list, 'args', 'duplicate_treatment');
    const { items, aliases } = this.withAliases(list.args);
    const withinGroup = content.within_group.map((ordering: Tree) =>
      readOrdering(this.#reader, ordering, this.read),
    );
    return {
      ...call(this.#reader.objectName(content.name).join('.').toLowerCase(), items.map(this.#argument), at),
      aliases,
      parameterNames: items.map(({ Named }) => Named && this.#reader.identifier(Named.name).toLowerCase()),
      withinGroup: withinGroup.length > 0 ? withinGroup : undefined,
      distinct: list.duplicate_treatment === 'Distinct',
      ignoreNulls: content.null_treatment === 'IgnoreNulls',
      filter: content.filter ? this.read(content.filter) : undefined,
      over: content.over ? this.#window(content.over) : undefined,
    };
  }

  readonly #argument = (tree: Tree): Node => {
    const argument =
      tree.Unnamed ??
      (tree.Named?.operator === 'RightArrow'
        ? tree.Named.arg
        : this.#reader.refuse('this named argument', tree));
    if (argument.Expr) return this.read(argument.Expr);
    if (argument !== 'Wildcard' && !argument.QualifiedWildcard)
      this.#reader.refuse('this argument', argument);
    const qualifier =
      argument.QualifiedWildcard && this.#reader.objectName(argument.QualifiedWildcard).join('.');
    return { kind: 'star', qualifier, except: [], at: this.#reader.position(tree) };
  };

  #window(over: Tree): Window {
    const reference = over.NamedWindow ?? over.WindowSpec.window_name;
    if (!reference) return readWindow(this.#reader, over.WindowSpec, this.read);
    this.#reader.only(over.WindowSpec, 'window_name');
    const name = this.#reader.identifier(reference).toLowerCase();
    const spec = this.#namedWindows.find(([own]) => this.#reader.identifier(own).toLowerCase() === name)?.[1]
      .WindowSpec;
    if (!spec) throw new SqlError(`No "window" clause defines "${name}".`, this.#reader.position(over));
    return readWindow(this.#reader, spec, this.read);
  }

  #cast(content: Tree, at: Position): Node {
    this.#reader.only(content, 'kind', 'expr', 'data_type');
    if (content.kind === 'SafeCast') this.#reader.refuse('safe cast', content, 'Use try_cast.');
    const type = locate(at, () => parseCastType(this.#typeText(content.data_type)));
    return {
      kind: 'cast',
      operand: this.read(content.expr),
      type,
      mode: content.kind === 'TryCast' ? 'try' : 'cast',
      at,
    };
  }

  #typeText(tree: Tree): string {
    const [tag, detail] = this.#reader.variant(tree);
    if (tag === 'Custom') return this.#reader.objectName(detail[0]).join('.');
    const numbers = detail?.PrecisionAndScale ?? detail?.Precision;
    return numbers === undefined ? tag : `${tag}(${numbers})`;
  }

  #case(content: Tree, at: Position): Node {
    const operand = content.operand ? this.read(content.operand) : undefined;
    const branches = content.conditions.flatMap(({ condition, result }: Tree) => {
      const test = this.read(condition);
      return [operand ? call('=', [operand, test], test.at) : test, this.read(result)];
    });
    return call('case', content.else_result ? [...branches, this.read(content.else_result)] : branches, at);
  }

  #in({ expr, target }: Tree, at: Position): Node {
    if (target.List) return call('in', [expr, ...target.List].map(this.read), at);
    const query = this.#readQuery(target.Subquery ?? this.#reader.refuse('this form of in', target));
    return { kind: 'subquery', use: 'in', query, operands: (expr.Tuple ?? [expr]).map(this.read), at };
  }

  #access({ root, access_chain }: Tree): Node {
    return access_chain.reduce((node: Node, access: Tree): Node => {
      const at = this.#reader.position(access);
      if (access.Subscript?.Index) return call('[]', [node, this.read(access.Subscript.Index.index)], at);
      const field = this.#reader.identifier(
        access.Dot?.Identifier ?? this.#reader.refuse('this access', access),
      );
      if (node.kind === 'name') return { kind: 'name', parts: node.parts.concat(field), at: node.at };
      return { ...call('[]', [node, stringLiteral(field, at)], at), isField: true };
    }, this.read(root));
  }

  #lambda({ params, body }: Tree, at: Position): Node {
    const parameters = (params.Many ?? [params.One]).map(({ name }: Tree) => this.#reader.identifier(name));
    return { kind: 'lambda', parameters, body: this.read(body), at };
  }
}

function booleanLiteral(value: boolean | null, at: Position): Literal {
  return { kind: 'literal', type: { kind: 'boolean' }, value, at };
}
