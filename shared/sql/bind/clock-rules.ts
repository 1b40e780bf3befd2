import { at } from '../../core/collections.ts';
import { isNumeric, isTemporal } from '../../core/values/types.ts';
import { NotForViews } from '../errors.ts';
import type { Term } from '../plan/term.ts';
import { call, contains, type Node } from '../syntax/ast.ts';

/** A view may read the clock only where the answer for each row changes at most once, at a time that can be found. */

export const CLOCKS: readonly string[] = [
  'current_timestamp',
  'now',
  'localtimestamp',
  'current_date',
  'curdate',
  'unix_timestamp',
];

/** As one argument grows, their result only grows or only shrinks. */
const STEADY =
  `+ - * cast date timestamp to_date date_add dateadd date_sub add_months timestampadd date_trunc trunc datediff date_diff
  timestampdiff unix_timestamp to_unix_timestamp unix_seconds unix_millis unix_micros unix_date`.split(/\s+/);

const ORDERINGS = ['<', '<=', '>', '>='];

/** For a term that reads the clock. Says whether it is the comparison. @throws NotForViews */
export function endsClockUse(
  { operator = '', operands = [], type }: Term,
  node: Node,
  isOutermost: boolean,
): boolean {
  const timed = operands.filter(({ readsClock }) => readsClock);
  const isMeasure = type.kind === 'interval' || isTemporal(type) || isNumeric(type);
  const isClock =
    operands.length === 0 &&
    CLOCKS.includes(node.kind === 'name' ? node.parts.join('.').toLowerCase() : operator);
  const isSteady =
    timed.length === 1 && STEADY.includes(operator) && isMeasure && !['byte', 'short'].includes(type.kind);
  if (
    timed.length === 1 &&
    ORDERINGS.includes(operator) &&
    !contains(node, (own) => own.kind === 'call' && own.over !== undefined)
  )
    return true;
  if ((isClock || isSteady) && !isOutermost) return false;
  if (timed.length === 1 && !isSteady && !ORDERINGS.includes(operator))
    throw new NotForViews(
      `A view can only compare the clock, and cannot pass it through "${operator}" first. Move that to the row's side of the comparison.`,
      node.at,
    );
  throw misusedClock(node);
}

export function misusedClock({ at: position }: Node): NotForViews {
  return new NotForViews(
    'A view can only compare the clock with a row\'s time, as in "ts < current_timestamp - interval 1 hour". That can stand in "where", "having", the select list and an inner join, but not in a lambda or beside "over".',
    position,
  );
}

/** An equality turns twice, so it is written as the two comparisons that turn once. Undefined for any other node. */
export function asOrderings(node: Node): Node | undefined {
  if (node.kind !== 'call' || !['=', '<>', 'between'].includes(node.name)) return undefined;
  const [value, low, high = low] = [at(node.args, 0), at(node.args, 1), node.args[2]];
  const both = call('and', [call('>=', [value, low], node.at), call('<=', [value, high], node.at)], node.at);
  return node.name === '<>' ? call('not', [both], node.at) : both;
}

/** Whether it names the clock, as far as can be told without binding it. */
export function namesClock(node: Node): boolean {
  return contains(node, (own) =>
    own.kind === 'name'
      ? CLOCKS.includes(own.parts.join('.').toLowerCase())
      : own.kind === 'call' && own.args.length === 0 && CLOCKS.includes(own.name),
  );
}
