import { sqlTimeMs } from '../../shared/engine/flow-ports.ts';
import { View } from '../../shared/engine/views/view.ts';
import { viewStatus, viewTrouble } from '../../shared/runners/monitoring/view-status.ts';
import { DeadLetters } from '../../shared/runners/recovery/dead-letters.ts';
import { printable } from '../output/text.ts';
import type { LocalRuntime } from './runtime.ts';

const MAX_SHOWN_ROWS = 10;

/** For each running view whose sink is not its query's answer: why, and the first of its error rows. */
export async function viewNotes({ recovery, ports }: LocalRuntime, only?: string): Promise<string[]> {
  const notes: string[] = [];
  for (const view of (await recovery.flows()).values()) {
    const { name } = view.definition.flow;
    if (!(view instanceof View) || view.parksAll || (only !== undefined && name !== only)) continue;
    const status = await viewStatus(view.definition, ports.table);
    const [, diagnosis] = viewTrouble(status, ports.clock.now(), sqlTimeMs(ports)) ?? [];
    if (Date.parse(status.clockAt ?? '') > (ports.fixedTimeMs ?? Number.POSITIVE_INFINITY))
      console.error(
        `Warning: ${name} has already seen ${status.clockAt}, and its clock does not go back. To set it back, run a Job of the view with --now.`,
      );
    const { letters } = await new DeadLetters(ports.objects, view.definition.project, name).list({
      limit: 1,
    });
    if (letters.length > 0)
      notes.push(
        `${name}: Its answer lacks the changes that are dead letters. "wormhole dead-letters" says what to do with each.`,
      );
    if (!diagnosis || (status.rebuild?.stage === 'blocked' && !status.inputRows && !status.failure)) continue;
    const rows = status.errorRows && !status.failure ? await view.errorRows(ports, '', MAX_SHOWN_ROWS) : [];
    notes.push(
      [`${name}: ${diagnosis}`, ...rows.map(({ code, row }) => `  ${code} ${JSON.stringify(row)}`)]
        .map(printable)
        .join('\n'),
    );
  }
  return notes;
}
