import type { Frame, FrameBound, Node, Ordering, Window } from './ast.ts';
import type { Tree, TreeReader } from './tree.ts';

type Read = (tree: Tree) => Node;

export function readOrdering(reader: TreeReader, tree: Tree, read: Read): Ordering {
  reader.only(tree, 'expr', 'options');
  reader.only(tree.options, 'sort', 'nulls_first');
  const descending = tree.options.sort === 'Desc';
  return { node: read(tree.expr), descending, nullsFirst: tree.options.nulls_first ?? !descending };
}

export function readWindow(reader: TreeReader, spec: Tree, read: Read): Window {
  reader.only(spec, 'partition_by', 'order_by', 'window_frame');
  return {
    partitionBy: spec.partition_by.map(read),
    orderBy: spec.order_by.map((ordering: Tree) => readOrdering(reader, ordering, read)),
    frame: spec.window_frame ? readFrame(reader, spec.window_frame, read) : undefined,
  };
}

function readFrame(reader: TreeReader, tree: Tree, read: Read): Frame {
  reader.only(tree, 'units', 'start_bound', 'end_bound');
  if (tree.units !== 'Rows' && tree.units !== 'Range') reader.refuse(`a frame in ${tree.units}`, tree);
  const bound = (own: Tree): FrameBound => {
    const [side, distance] = reader.variant(own ?? 'CurrentRow');
    if (side === 'CurrentRow') return { side: 'current' };
    return {
      side: side === 'Preceding' ? 'preceding' : 'following',
      distance: distance ? read(distance) : undefined,
    };
  };
  return {
    unit: tree.units === 'Rows' ? 'rows' : 'range',
    start: bound(tree.start_bound),
    end: bound(tree.end_bound),
  };
}
