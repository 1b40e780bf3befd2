import type { Caution } from '../../core/changes/cautions.ts';
import { asOutage } from '../../core/errors.ts';
import { sqlTimeMs } from '../../engine/flow-ports.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { idOfSpec, specOf } from '../../engine/views/head.ts';
import { readFailure, readNote, writeFailure } from '../../engine/views/standing.ts';
import type { View } from '../../engine/views/view.ts';
import { flowNames } from '../../spec/flow.ts';
import { tablesWithSetAside } from '../../storage/set-aside.ts';
import { recordActivity } from '../monitoring/activity.ts';
import type { MonitoringPorts } from '../monitoring/recording.ts';

/**
 * Has a view follow its last edit, and does what is due. It connects only if its note shows such work. With `isInputComing`,
 * it leaves what cannot be taken back for later.
 */
export async function keepView(
  view: View,
  ports: PipelinePorts & MonitoringPorts,
  isInputComing = false,
): Promise<void> {
  const [names, { table, clock, logger }] = [flowNames(view.definition), ports];
  const [note, failure] = await Promise.all([readNote(table, names), readFailure(table, names)]);
  const isEdited = note?.spec !== idOfSpec(specOf(view.definition));
  const { dueAt, clockAt = '' } = note?.standing ?? {};
  const isTime = dueAt !== undefined && (Date.parse(dueAt) <= sqlTimeMs(ports) || dueAt <= clockAt);
  if (view.parksAll || !(isEdited || note?.isDue || isTime || failure)) return;
  const cautions = new Set<Caution>();
  try {
    const upkeep = await view.upkeep(ports, { caution: (caution) => cautions.add(caution) });
    if (isEdited) await upkeep.adopt();
    await upkeep.catchUp(!isInputComing && !(await hasParkedRows(view, ports)));
    if (failure) await writeFailure(table, names);
  } catch (error) {
    const { code, message } = asOutage(error);
    await writeFailure(table, names, message);
    logger.info('A view could not be brought up to date', { ...names, code });
  }
  if (cautions.size > 0) await recordActivity(table, names, { cautions: [...cautions] }, clock.now());
}

async function hasParkedRows({ definition }: View, { objects }: PipelinePorts): Promise<boolean> {
  const { project, flow } = definition;
  for await (const _ of tablesWithSetAside(objects, 'parked', project, flow.name)) return true;
  return false;
}
