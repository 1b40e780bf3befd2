import { readNote } from '../engine/views/standing.ts';
import { type AnyDefinition, flowNames, isView } from '../spec/flow.ts';
import type { Manifest } from '../spec/manifest.ts';
import type { Remark } from '../spec/remarks.ts';
import { areSameKeys, type Input, inputIdentity, isSameDatabase, stateOf } from '../spec/view.ts';
import { backupsOf } from './manifest/backups.ts';
import type { ControlPorts } from './ports.ts';

/** Why a view cannot be saved like this, given what it was before and what it has stored. */
export async function viewProblems(
  before: AnyDefinition | undefined,
  after: AnyDefinition,
  manifest: Manifest,
  { deployment, table }: ControlPorts,
): Promise<Remark[]> {
  if (!isView(after)) return [];
  const { view, sink, protocols } = after.flow;
  if (deployment && !deployment.hasViewState && !stateOf(view, sink))
    return [
      {
        path: ['state'],
        message:
          'Its sink is not Postgres, and this environment has no database for views. Set "state", or deploy with stores.viewState.',
      },
    ];
  if (!before || !isView(before) || !(await readNote(table, flowNames(after)))?.standing.inputRows) return [];

  if (!isSameDatabase(stateOf(before.flow.view, before.flow.sink), stateOf(view, sink)))
    return [
      {
        path: ['state'],
        message:
          'Its state cannot move to another database. Set "state" to where it is, or make a new view with a new table.',
      },
    ];
  const isStored = (input: Input): boolean =>
    Object.values(before.flow.view.inputs).some(
      (own) =>
        inputIdentity(own) === inputIdentity(input) &&
        (!own.keys || !input.keys || areSameKeys(own.keys, input.keys)),
    );
  return Object.entries(view.inputs).flatMap(([name, input]) => {
    if (
      isStored(input) ||
      input.startEmpty ||
      backupsOf(manifest, { source: input.source, protocols }).length > 0
    )
      return [];
    return {
      path: ['inputs', name],
      message: `The view has not stored these rows, and no backup covers ${input.source}. To go on without their history, set startEmpty: true.`,
    };
  });
}
