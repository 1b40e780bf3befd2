import { valueText } from '../../core/values/text.ts';
import { isNested, isNumeric } from '../../core/values/types.ts';
import type { Cell, Tree } from './tree.ts';

/** JSON in which numbers are bare and have every digit, and JSON columns are in place. */
export function documentJson(trees: readonly Tree[], leaf: (cell: Cell) => string = cellJson): string {
  const write = (tree: Tree): string => {
    if (!('members' in tree)) return leaf(tree);
    return tree.isInArray ? `[${documentJson(tree.members, leaf)}]` : documentJson(tree.members, leaf);
  };
  return `{${trees.map((tree) => `${JSON.stringify(tree.name)}:${write(tree)}`).join(',')}}`;
}

export function cellJson({ value, type }: Cell): string {
  if (value === null) return 'null';
  const text = valueText(value, type);
  // Line breaks between JSON's tokens would end a line of JSON Lines, and no string holds a raw one.
  if (type.kind === 'jsonobject' || type.kind === 'jsonarray') return text.replace(/[\r\n]/g, ' ');
  const isBare = isNested(type) || type.kind === 'boolean' || (isNumeric(type) && /\d$/.test(text));
  return isBare ? text : JSON.stringify(text);
}
