import type { Operation } from '../../model/row.ts';
import type { JsonObject } from '../json.ts';
import { binlogPosition, counter, LAST_ROW, SNAPSHOT_POSITION } from '../versions.ts';
import { type ChangeFormat, originOf, requireRow, unknownOperation, wordOf } from './change-format.ts';

const BOOTSTRAP = 'bootstrap-insert';

const OPERATIONS = new Map<string, Operation>([
  ['insert', 'i'],
  [BOOTSTRAP, 'i'],
  ['update', 'u'],
  ['delete', 'd'],
]);

const CONTROL = /^(bootstrap-(start|complete)|(table|database)-\w+)$/;

export const maxwell: ChangeFormat = {
  expected: 'Maxwell\'s JSON, with "database", "table", "type" and an object as "data"',

  recognize(body) {
    const type = wordOf(body.type);
    if (type === 'heartbeat') return { kind: 'heartbeat', origin: [] };
    if (!type || typeof body.database !== 'string' || 'isDdl' in body || Array.isArray(body.data))
      return undefined;
    const origin = body.table ? originOf(body.database, body.table) : [];
    return { kind: CONTROL.test(type) ? 'control' : 'rows', origin, isSnapshot: type === BOOTSTRAP };
  },

  read(body) {
    const type = wordOf(body.type);
    const operation = OPERATIONS.get(type);
    if (!operation) throw unknownOperation('type', OPERATIONS.keys());
    return {
      operation,
      rows: [requireRow(body.data, 'data')],
      before: operation === 'u' ? [body.old] : undefined,
      time: body.ts,
      position: () => (type === BOOTSTRAP ? SNAPSHOT_POSITION : positionOf(body)),
      // Without it, the offset is far below any position, so a bootstrap's rows still rank below streamed ones.
      isPositionReliable: typeof body.position === 'string',
    };
  },
};

/** `xoffset` counts through the whole transaction, so it is capped: it must not reach the next event. */
function positionOf({ position, xoffset, commit }: JsonObject): bigint {
  const [, file, offset] = /^(.*):(\d+)$/.exec(wordOf(position)) ?? [];
  const row = commit === true ? LAST_ROW : Math.min(Number(counter(xoffset ?? 0)), LAST_ROW - 1);
  return binlogPosition(file, offset, row);
}
