import { locate, type Position, SqlError } from '../errors.ts';
import { type Call, call, type Literal, type Name, type Node, type Query, type Window } from './ast.ts';
import { numberLiteral, stringLiteral } from './literals.ts';
import { readOperator } from './read-operators.ts';
import { readWindow } from './read-window.ts';
import type { Tree, TreeReader } from './tree.ts';
import { parseType } from './type-names.ts';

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
        return this.#value(content, at);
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
        return call('struct', content.map(this.read), at);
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
        this.#reader.only(content, 'negated', 'expr', 'pattern', 'escape_char', 'regexp');
        return not(
          call(
            tag.toLowerCase(),
            [content.expr, content.pattern, content.escape_char].filter(Boolean).map(this.read),
            at,
          ),
        );
      default:
        return this.#reader.refuse(tag, content);
    }
  }

  #value(content: Tree, at: Position): Node {
    const standIn = this.#reader.prepared.nodeAt(at);
    if (standIn) return standIn;
    const [tag, value] = this.#reader.variant(content.value);
    if (tag === 'Number') return numberLiteral(value[0], at);
    if (tag === 'Boolean') return booleanLiteral(value, at);
    if (tag === 'Null') return { kind: 'literal', type: { kind: 'null' }, value: null, at };
    return this.#reader.refuse(tag, content);
  }

  #function(content: Tree, at: Position): Call | Name {
    this.#reader.only(content, 'name', 'args', 'filter', 'null_treatment', 'over');
    // current_date and its kin are read as calls even without brackets, but a column may have that name.
    if (content.args === 'None') return this.name(content.name.map((part: Tree) => part.Identifier));
    const list =
      content.args.List ?? this.#reader.refuse('a subquery without its own brackets', content.args);
    this.#reader.only(list, 'args', 'duplicate_treatment');
    return {
      ...call(
        this.#reader.objectName(content.name).join('.').toLowerCase(),
        list.args.map(this.#argument),
        at,
      ),
      distinct: list.duplicate_treatment === 'Distinct',
      ignoreNulls: content.null_treatment === 'IgnoreNulls',
      filter: content.filter ? this.read(content.filter) : undefined,
      over: content.over ? this.#window(content.over) : undefined,
    };
  }

  readonly #argument = (tree: Tree): Node => {
    const argument = tree.Unnamed ?? this.#reader.refuse('a named argument', tree);
    if (argument === 'Wildcard') return { kind: 'star', except: [], at: this.#reader.position(tree) };
    return this.read(argument.Expr ?? this.#reader.refuse('a qualified * as an argument', argument));
  };

  #window(over: Tree): Window {
    if (over.WindowSpec) return readWindow(this.#reader, over.WindowSpec, this.read);
    const name = this.#reader.identifier(over.NamedWindow).toLowerCase();
    const spec = this.#namedWindows.find(([own]) => this.#reader.identifier(own).toLowerCase() === name)?.[1]
      .WindowSpec;
    if (!spec) throw new SqlError(`No "window" clause defines "${name}".`, this.#reader.position(over));
    return readWindow(this.#reader, spec, this.read);
  }

  #cast(content: Tree, at: Position): Node {
    this.#reader.only(content, 'kind', 'expr', 'data_type');
    if (content.kind === 'SafeCast') this.#reader.refuse('safe cast', content, 'Use try_cast.');
    const type = locate(at, () => parseType(this.#typeText(content.data_type)));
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
    if (tag === 'Array' && detail.AngleBracket) return `array<${this.#typeText(detail.AngleBracket)}>`;
    if (tag === 'Map') return `map<${this.#typeText(detail[0])},${this.#typeText(detail[1])}>`;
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
      return call('[]', [node, stringLiteral(field, at)], at);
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
