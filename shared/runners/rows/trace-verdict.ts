import type { Look } from '../../engine/origin/look.ts';
import type { Flow } from '../../spec/flow.ts';
import type { RowResult } from './results.ts';
import type { FlowStory, Held, TracedResult } from './story.ts';

/** How the sink stands to what the Flow makes of one source row. */
export interface Standing extends Pick<Look, 'finding' | 'columns'>, Pick<RowResult, 'outcome' | 'reason'> {
  /** The sink's id, beside the change's. */
  readonly id: 'older' | 'same' | 'later';
  readonly isStored: boolean;
  /** Why the sink's table cannot take the row. */
  readonly misfit?: string;
}

export type Remover = keyof typeof REMOVALS;

interface Facts {
  readonly flow: Flow;
  readonly sink: Held;
  readonly origin: Held;
  readonly hasBackup: boolean;
  readonly hasRange: boolean;
  /** What becomes of the last change. */
  readonly last: TracedResult | undefined;
  /** What has deleted the row since its last message, or is to. */
  readonly removedBy: Remover | undefined;
  /** Where the last of the changes that were set aside is. */
  readonly waiting: TracedResult['setAside'];
  readonly ofBackup: Standing | undefined;
  readonly ofOrigin: Standing | undefined;
}

type Verdict = Pick<FlowStory, 'isEqual' | 'verdict'>;

const MEND = 'a Job with read: origin and repair: true mends it';
const REMOVALS = {
  truncate: 'The table was truncated after the last change',
  snapshot: 'A snapshot after the last change lacked the key, and the Flow has onSnapshot: replace',
} as const;

/** Says in one sentence whether the sink is right, and if not, at which stage the row went astray. */
export function verdictOn(facts: Facts): Verdict {
  const { sink, origin, last, ofBackup, ofOrigin } = facts;
  if (sink.state === 'unknown') {
    const fault = last && faultOf(last);
    return fault
      ? unequal(`The last change ${fault}`)
      : { verdict: `The sink was not compared: ${clause(sink.reason)}.` };
  }
  if (origin.state === 'unknown') return againstBackup(facts);
  if (ofOrigin?.outcome === 'failed')
    return unequal(`The Flow cannot process the origin's row: ${clause(ofOrigin.reason)}`);
  if (ofOrigin?.misfit) return unequal(`The table cannot take the origin's row: ${clause(ofOrigin.misfit)}`);
  if (ofOrigin ? isRight(ofOrigin) : sink.state !== 'live')
    return { isEqual: true, verdict: asOriginHasIt(ofOrigin) };
  const how = ofOrigin ? difference(ofOrigin, 'the origin') : 'The sink has a row that the origin lacks';
  if (ofOrigin?.outcome === 'filtered')
    return unequal(
      `The steps reject the origin's row, and onFiltered: drop has left an earlier one in the sink; ${MEND}`,
    );
  const hasLastChange = ofBackup && isRight(ofBackup) && last?.outcome !== 'failed';
  const isAsStreamed = (hasLastChange || removalOf(facts)) && !facts.waiting;
  if (isAsStreamed && !facts.hasRange)
    return unequal(
      `${how}, because the origin's last change has not come through Kafka, so its connector is behind or has lost it; ${MEND}`,
    );
  if (!last && ofOrigin?.finding === 'missing')
    return unequal(`${how}, because ${noMessage(facts)}; a Job with read: origin loads it`);
  return unequal(`${how}, because ${causeOf(facts)}`);
}

function asOriginHasIt(standing: Standing | undefined): string {
  if (!standing) return 'Neither the origin nor the sink has the row.';
  return standing.finding === 'matching'
    ? 'The sink has what the origin has.'
    : "The steps reject the origin's row, so the sink rightly lacks it.";
}

function againstBackup(facts: Facts): Verdict {
  const { sink, last, ofBackup, hasRange, hasBackup } = facts;
  if (!last) {
    if (sink.state !== 'live') return { verdict: `The sink has no such row, and ${noMessage(facts)}.` };
    return {
      isEqual: hasBackup && !hasRange ? false : undefined,
      verdict: `The sink has the row, but ${causeOf(facts)}.`,
    };
  }
  const removal = removalOf(facts);
  if (removal) return { isEqual: true, verdict: `${removal}, so the sink rightly lacks the row.` };
  if (!ofBackup || last.outcome === 'failed')
    return unequal(`The sink lacks the last change, because ${causeOf(facts)}`);
  if (isRight(ofBackup)) {
    const verdict =
      last.outcome === 'filtered'
        ? 'The steps reject the last change, so the sink rightly lacks the row.'
        : 'The sink has the last change.';
    return { isEqual: true, verdict };
  }
  if (hasRange && ofBackup.id === 'later')
    return { verdict: 'The sink has a later change than any in this range.' };
  if (last.outcome === 'filtered' && ofBackup.id === 'older')
    return {
      verdict: 'The steps reject the last change, and onFiltered: drop leaves the earlier row in the sink.',
    };
  return unequal(`${difference(ofBackup, 'the last change')}, because ${causeOf(facts)}`);
}

function removalOf({ removedBy, sink }: Facts): string | undefined {
  return removedBy && sink.state !== 'live' ? REMOVALS[removedBy] : undefined;
}

function causeOf(facts: Facts): string {
  const { flow, last, waiting, ofBackup } = facts;
  if (!last) return `${noMessage(facts)}, so something else wrote it, or it is older than the backup`;
  const fault = faultOf(last);
  if (fault) return `the last change ${fault}`;
  if (waiting) return `an earlier change ${setAside(waiting)}`;
  if (!ofBackup) return "the Flow's protocols leave out the last change";
  if (ofBackup.misfit) return `the table cannot take it: ${clause(ofBackup.misfit)}`;
  if (ofBackup.id === 'later')
    return 'the sink has a greater id than any of these changes, so something else wrote it, or the backup lacks a change';
  if (ofBackup.id === 'older' || !ofBackup.isStored)
    return flow.stopped
      ? 'the Flow is stopped; start it, and replay the backup'
      : 'the change is still on its way, came while the Flow was not running, or was removed from the table; a replay of the backup writes it';
  if (last.outcome === 'filtered')
    return 'an earlier revision of the Flow let in a change that the steps now reject; a repair Job removes it';
  return 'the row was edited in the sink, or an earlier revision of the Flow wrote it; a repair Job writes it again';
}

function faultOf({ setAside: where, outcome, reason }: TracedResult): string | undefined {
  if (where) return setAside(where);
  return outcome === 'failed' ? `cannot be processed: ${clause(reason)}` : undefined;
}

function setAside({ shelf, reason }: NonNullable<TracedResult['setAside']>): string {
  return `is ${shelf === 'parked' ? 'parked' : 'a dead letter'}: ${clause(reason)}`;
}

function noMessage({ hasBackup, hasRange }: Facts): string {
  return hasBackup
    ? `no message in the backup${hasRange ? ' in this range' : ''} has this key`
    : 'no backup covers the source';
}

function difference({ finding, columns }: Standing, other: string): string {
  if (finding === 'differing') return `The sink differs from ${other} in ${columns.join(', ')}`;
  return finding === 'extra'
    ? `The sink has a row that ${other} does not leave there`
    : `The sink lacks the row of ${other}`;
}

export function isRight({ finding }: Standing): boolean {
  return finding === 'matching' || finding === 'absent';
}

/** The first sentence of a reason, to go within another. */
function clause(reason = ''): string {
  const [first = ''] = reason.split(/\.(?: (?=[A-Z])|$)/);
  return first.replace(/^[A-Z](?![A-Z\d])/, (letter) => letter.toLowerCase());
}

function unequal(sentence: string): Verdict {
  return { isEqual: false, verdict: `${sentence}.` };
}
