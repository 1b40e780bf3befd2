import { at } from '../../core/collections.ts';
import { valueText } from '../../core/values/text.ts';
import { typeName } from '../../core/values/types.ts';
import { isZoneless } from '../types/coercion.ts';
import { childrenOf, type Name, type Node } from './ast.ts';

/** The name of a select item that has no alias, close to the one that Spark gives it. */
export function defaultName(node: Node): string {
  if (node.kind === 'name') return node.parts.at(-1) ?? '';
  if (node.kind === 'cast' && node.operand.kind === 'name') return defaultName(node.operand);
  if (node.kind === 'literal' && node.type.kind === 'interval') return node.type.kind;
  if (node.kind === 'literal') return node.value === null ? 'NULL' : valueText(node.value, node.type);
  if (node.kind === 'cast')
    return `CAST(${defaultName(node.operand)} AS ${typeName(node.type).toUpperCase()})`;
  if (node.kind !== 'call') return node.kind === 'star' ? '1' : node.kind;
  const args = node.args.map(defaultName);
  const isInfix = args.length === 2 && !/^(?!and$|or$|div$)\w/.test(node.name);
  return isInfix ? `(${args.join(` ${node.name.toUpperCase()} `)})` : `${node.name}(${args.join(', ')})`;
}

/** The name of a column or of a struct's field, which a struct that is made of it keeps. */
export function ownName(node: Node): string | undefined {
  if (node.kind === 'name') return defaultName(node);
  return node.kind === 'call' && node.isField ? defaultName(at(node.args, 1)) : undefined;
}

/** Text that is equal for two expressions that compute the same thing, as `group by` needs to know. */
export function fingerprint(node: Node, identify: (name: Name) => string): string {
  const children = childrenOf(node).map((child) => fingerprint(child, identify));
  return `${head(node, identify)}(${children.join(',')})`;
}

function head(node: Node, identify: (name: Name) => string): string {
  switch (node.kind) {
    case 'name':
      return identify(node);
    case 'literal':
      return JSON.stringify([
        typeName(node.type),
        node.value === null ? null : valueText(node.value, node.type),
      ]);
    case 'cast':
      return `${node.mode} ${typeName(node.type)} ${isZoneless(node.type)}`;
    case 'call':
      return node.over || node.filter || node.withinGroup
        ? `${node.at.line}:${node.at.column}`
        : `${node.name} ${node.distinct ?? false} ${node.aliases ?? ''}`;
    case 'subquery':
      return `${node.at.line}:${node.at.column}`;
    default:
      return node.kind;
  }
}
