import { SqlError } from '../errors.ts';
import type { Frame, Node, Ordering, Window } from './ast.ts';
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
  const offset = (bound: Tree): number => {
    const [side, distance] = reader.variant(bound ?? 'CurrentRow');
    if (side === 'CurrentRow') return 0;
    const sign = side === 'Preceding' ? -1 : 1;
    if (!distance) return sign * Number.POSITIVE_INFINITY;
    if (tree.units === 'Range') reader.refuse('a range with a distance', distance, 'Use "rows between".');
    const node = read(distance);
    if (node.kind === 'literal' && node.type.kind === 'int') return sign * (node.value as number);
    throw new SqlError('A frame needs a whole number of rows.', node.at);
  };
  const [start, end] = [offset(tree.start_bound), offset(tree.end_bound)];
  if (start > end || (start === end && !Number.isFinite(start))) {
    throw new SqlError('The frame ends before it starts.', reader.position(tree));
  }
  return { unit: tree.units === 'Rows' ? 'rows' : 'range', start, end };
}
