import pLimit from 'p-limit';
import { namespaceOf } from '../core/namespace.ts';
import { knownColumns } from '../runners/monitoring/schemas.ts';
import { checkFit } from '../runners/preview/fit.ts';
import type { FlowDefinition } from '../spec/flow.ts';
import type { Review } from '../spec/remarks.ts';
import { firstKey } from '../storage/object-store.ts';
import { setAsidePrefix, tablesWithSetAside } from '../storage/set-aside.ts';
import type { Draft } from './configuration.ts';
import type { ControlPorts } from './ports.ts';
import { type EntryRemark, Refusal, refuseIfAny } from './refusal.ts';

/** The checks that look at rows and tables. Those can be about to change, so `force` skips these. */

const PARALLEL_CHECKS = 4;
/** API Gateway gives a request 30 seconds. */
const FIT_MS = 12_000;

/** Gives the warnings. @throws Refusal */
export async function requireFit(
  edited: readonly FlowDefinition[],
  ports: ControlPorts,
): Promise<EntryRemark[]> {
  const deadlineMs = ports.clock.now() + FIT_MS;
  const [problems, warnings]: [EntryRemark[], EntryRemark[]] = [[], []];
  await pLimit(PARALLEL_CHECKS).map(edited, async (definition) => {
    const subject = { project: definition.project, kind: 'flow', name: definition.flow.name } as const;
    const review = await fitBy(deadlineMs, definition, ports);
    for (const { path, message } of review.problems)
      problems.push({
        ...subject,
        path,
        message: `${message} To save it all the same, use force.`,
        canForce: true,
      });
    warnings.push(...review.warnings.map((remark) => ({ ...subject, ...remark })));
  });
  refuseIfAny('INVALID', problems);
  return warnings;
}

async function fitBy(deadlineMs: number, definition: FlowDefinition, ports: ControlPorts): Promise<Review> {
  const message = 'There was no time to check it against its table. Preview it.';
  const unchecked = { problems: [], warnings: [{ path: ['sink'], message }] };
  if (ports.clock.now() >= deadlineMs) return unchecked;
  if (definition.flow.view)
    return (await import('../runners/preview/view-fit.ts')).checkViewFit(definition, {
      ...ports,
      deadlineMs,
    });
  const columns = await knownColumns(ports.table, definition.project, namespaceOf(definition.flow.source));
  if (!columns) return { problems: [], warnings: [] };
  return checkFit(definition, columns, { ...ports, deadlineMs });
}

/** Only a Flow of the same name could deliver them. */
export async function requireNothingParked(draft: Draft, { objects }: ControlPorts): Promise<void> {
  for (const { kind, project, name, after } of draft.changes) {
    if (kind !== 'flow' || after) continue;
    let hasParked = (await firstKey(objects, setAsidePrefix('parked', project, name))) !== undefined;
    for await (const _table of tablesWithSetAside(objects, 'parked', project, name)) hasParked = true;
    if (!hasParked) continue;
    throw new Refusal(
      'CONFLICT',
      `Flow "${name}" has parked rows. Let it deliver them first, or use force to leave them in S3.`,
    );
  }
}
