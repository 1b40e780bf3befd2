import { systemClock } from '../../shared/core/ports.ts';
import { query } from '../support/database.ts';
import { changesOf, keyedInput, openView } from '../support/view.ts';
import { dumpState } from './view.ts';

const timeAt = (minute) => new Date(Date.UTC(2024, 2, 5, 10, minute)).toISOString();
const changes = changesOf('charges', 'id:int, card:string, at:datetime');
export const charge = (card, minute) => changes(['i', 1, minute, card, timeAt(minute)]);
export const refund = (id, minute) =>
  changesOf('refunds', 'id:int, at:datetime')(['i', 1, id, timeAt(minute)]);

/** A pattern, a join on a range and a deadline, with alerts and `retain`. */
const SQL = `
  select m.id, m.at from charges match_recognize (
    partition by card order by at measures B.id as id, B.at as at after match skip past last row pattern (A B) within interval 5 minutes) m
  left anti join refunds r on r.id = m.id and r.at between m.at and m.at + interval 10 minutes
  where m.at <= now() - interval 10 minutes`;

export async function openTimedView(name) {
  let nowMs = Date.parse(timeAt(0));
  const view = await openView({
    name,
    inputs: {
      charges: keyedInput('charges', { columns: { id: 'int', card: 'string', at: 'datetime' } }),
      refunds: keyedInput('refunds', { columns: { id: 'int', at: 'datetime' } }),
    },
    sql: SQL,
    retain: '10 minutes',
    alert: { after: '2 minutes' },
    ports: { clock: { ...systemClock, now: () => nowMs } },
  });
  await query(`drop schema if exists ${view.schema} cascade; drop table if exists ${name}`);
  const tickAt = (minute) => {
    nowMs = Date.parse(timeAt(minute));
    return view.keepViews();
  };
  return { ...view, tickAt };
}

/** 1 has been sent and dropped, and 41 sent. 49 waits for its delay, 55 and 57 for their deadline, and 58 for its pair. */
export async function writeTimedView() {
  const { write, tickAt, schema } = await openTimedView('stored_alerts');
  await tickAt(45);
  await write(...[0, 1, 40, 41].map((minute) => charge('x', minute)));
  for (const minute of [47, 53, 58]) await tickAt(minute);
  await write(...[48, 49, 54, 55, 56, 57, 58].map((minute) => charge('x', minute)));
  await tickAt(60);
  return { view: await dumpState(schema) };
}
