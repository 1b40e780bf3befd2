import { at } from '../../core/collections.ts';
import { ACTIVE_FIELD, ID_FIELD, TIME_FIELD } from '../../core/row.ts';
import { columnIndex, type Value } from '../../core/values/types.ts';
import type { Position } from '../errors.ts';
import type { Partition } from '../functions/definition.ts';
import { columnTerms, filter, project } from '../plan/build.ts';
import type { Plan, Scan, WindowCall } from '../plan/plan.ts';
import { readsOf, type Term, termOf } from '../plan/term.ts';
import { BOOLEAN, TIMESTAMP } from '../types/coercion.ts';

/**
 * The versions of each key, from a table that has all its changes. The last of that table's keys is `ums_id_`, which puts
 * them in order. A delete ends the version before it, and is none itself.
 */
export function historyOf(scan: Scan, position: Position): Plan {
  const terms = columnTerms(scan);
  const [version, time, active] = [ID_FIELD, TIME_FIELD, ACTIVE_FIELD].map((name) =>
    at(terms, columnIndex(scan.columns, name)),
  ) as [Term, Term, Term];
  const partitionBy = (scan.key ?? []).slice(0, -1).map((key) => at(terms, key));
  const callOf = (name: string, ahead: number): WindowCall => ({
    ...{ name, partitionBy, slot: terms.length + ahead, reads: readsOf([...partitionBy, version, time]) },
    orderBy: [{ expression: version, descending: false, nullsFirst: true }],
    function: { type: TIMESTAMP, compute: (partition) => startsIn(partition, time).slice(ahead) },
  });
  const calls = [callOf('valid_from', 0), callOf('valid_to', 1)];
  const columns = [...scan.columns, ...calls.map(({ name }) => ({ name, type: TIMESTAMP }))];
  const isLive = termOf({ type: BOOLEAN, evaluate: (row) => active.evaluate(row) === 1 }, 'is_live', [
    active,
  ]);
  const versions = filter({ kind: 'window', input: scan, calls, columns, at: position }, [isLive]);
  const outputs = columnTerms(versions).map((term, index) => ({
    name: at(columns, index).name,
    term: { ...term, column: columns[index] },
  }));
  return project(versions, [
    ...outputs.filter(({ name }) => name !== ACTIVE_FIELD),
    { name: 'version_id', term: version },
  ]);
}

/** A version never begins before an earlier one, whatever the source's clock did, so no two hold at once. */
function startsIn(partition: Partition, time: Term): Value[] {
  let latest: Value = null;
  return partition.evaluate(time).map((own) => {
    if (latest === null || (own !== null && own > latest)) latest = own;
    return latest;
  });
}
