import { type KeptNote, readNote, writeNote } from '../../shared/engine/views/standing.ts';
import { forgetHistory } from '../../shared/runners/jobs/view-history.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { TableState } from '../../shared/storage/table-state.ts';
import type { LocalRuntime } from './runtime.ts';

/**
 * `wormhole run` keeps no DynamoDB table. So it keeps its views' notes in the data folder, or the next run could not tell
 * that a state has been lost, or that a view has missed rows.
 */

type Notes = Record<string, KeptNote>;
type Ports = Pick<LocalRuntime['ports'], 'objects' | 'table'>;

function keptNotes({ objects }: Ports, project: string): TableState<{ notes: Notes }> {
  return new TableState(objects, project, 'views', []);
}

export async function recallViews(ports: Ports, { project, flows }: Manifest): Promise<void> {
  const { notes = {} } = (await keptNotes(ports, project).get()) ?? {};
  for (const [name, { version, ...note }] of Object.entries(notes)) {
    const view = flows.find((flow) => flow.name === name && flow.kind === 'view');
    if (!view || view.stopped) await forgetHistory(ports.objects, project, name);
    // Another process may have edited the view since, so its settings are adopted again.
    if (view) await writeNote(ports.table, { project, flow: name }, version, { ...note, spec: '' });
  }
}

export async function rememberViews(ports: Ports, { project, flows }: Manifest): Promise<void> {
  const [kept, notes]: [TableState<{ notes: Notes }>, Notes] = [keptNotes(ports, project), {}];
  for (const { name, kind } of flows) {
    const note = kind === 'view' && (await readNote(ports.table, { project, flow: name }));
    if (note) notes[name] = note;
  }
  if (Object.keys(notes).length > 0 || (await kept.get())) await kept.put({ notes });
}
