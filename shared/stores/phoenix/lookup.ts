import { at, chunks } from '../../core/collections.ts';
import { Misfit, RowError } from '../../core/errors.ts';
import type { Column, Value } from '../../core/values/types.ts';
import {
  type Lookup,
  type LookupRequest,
  type LookupResult,
  type LookupTarget,
  type Matches,
  tooManyRows,
} from '../lookup.ts';
import { bindKeys } from '../lookup-query.ts';
import { fitted } from './cells.ts';
import type { InSession, Parameters, Row, Session, Statement } from './session.ts';
import { readPhoenixLookup } from './settings.ts';
import { kindOf, type PhoenixColumn, readValue, typeNameFor, writeValue } from './types.ts';

/** With fewer keys than this, another session costs more than it saves. */
const MIN_KEYS_PER_SESSION = 20;

/** Phoenix has no lateral join, so one prepared query is run for each key. */
export function phoenixLookup(target: LookupTarget, inSession: InSession, maxSessions: number): Lookup {
  const query = readPhoenixLookup(target.sql);
  const sql = bindKeys(query, (_, expression) => (expression ? `${expression} = ?` : '?'));

  async function ask(
    session: Session,
    request: LookupRequest,
    room: { rows: number },
  ): Promise<LookupResult> {
    const statement = await session.prepare(sql, request.maxRows + 1);
    const columns = statement.columns.map(engineColumn);
    const matches: Matches[] = [];
    for (const key of request.keys) {
      try {
        const parameters = parametersFor(statement, request, key);
        const rows = parameters ? await session.query(statement, parameters) : [];
        room.rows -= rows.length;
        matches.push(rows.map((row) => readRow(row, statement)));
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        matches.push(error);
      }
      if (room.rows < 0) throw tooManyRows();
    }
    return { columns, matches };
  }

  /** Nothing, if a column could not hold its part of the key. @throws RowError if it could, but that cannot be sent. */
  function parametersFor(
    { parameterTypes }: Statement,
    { keyTypes }: LookupRequest,
    key: readonly Value[],
  ): Parameters | undefined {
    const parameters: Parameters[number][] = [];
    for (const [part, type] of keyTypes.entries()) {
      const column = { name: `key ${part + 1}`, typeName: parameterTypes[part] || typeNameFor(type) };
      requireKind(column);
      const isCompared = at(query.keys, part).expression !== undefined;
      const fit = { type, column, time: target.time, isKey: false, mayRound: false, mayBeEmpty: true };
      try {
        parameters.push(writeValue(fitted(key[part] ?? null, fit), column));
      } catch (error) {
        if (isCompared && error instanceof RowError && error.code !== 'WOULD_CUT_TIME') return undefined;
        throw error;
      }
    }
    return parameters;
  }

  return {
    async fetch(request) {
      const size = Math.max(Math.ceil(request.keys.length / maxSessions), MIN_KEYS_PER_SESSION);
      const shares = request.keys.length > 0 ? chunks(request.keys, size) : [[]];
      const room = { rows: request.maxRows };
      const timeoutMs = Math.ceil(target.timeoutMs);
      const outcomes = await Promise.allSettled(
        shares.map((keys) => inSession((session) => ask(session, { ...request, keys }, room), timeoutMs)),
      );
      const results = outcomes.map((outcome) => {
        if (outcome.status === 'rejected') throw outcome.reason;
        return outcome.value;
      });
      return { columns: at(results, 0).columns, matches: results.flatMap(({ matches }) => matches) };
    },
  };
}

function requireKind(column: PhoenixColumn): Column['type'] {
  const kind = kindOf(column);
  if (kind) return { kind };
  throw new Misfit(
    'WRONG_TYPE',
    `The lookup's "${column.name}" is ${column.typeName}. Convert it in the query.`,
  );
}

/** Phoenix puts a name that is not quoted in upper case. */
function engineColumn(column: PhoenixColumn): Column {
  const { name } = column;
  return { name: name === name.toUpperCase() ? name.toLowerCase() : name, type: requireKind(column) };
}

function readRow(row: Row, { columns }: Statement): Value[] {
  return columns.map((column, index) => readValue(row[index] ?? null, column));
}
