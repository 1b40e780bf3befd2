import type { AnyFlow, Manifest, Settings } from '../../api/types.ts';
import { freeName, isBackedUp, isNamespace, tableOf } from '../../flows.ts';
import { type SourceEdit, sourceEditsOf } from './source-edit.ts';

export interface DraftStep {
  /** Follows the step when it is moved. */
  readonly id: string;
  readonly sql?: string;
  readonly lookup?: Settings & { from: string; join: string; sql: string };
  readonly custom?: string;
}

export type DraftInput = Settings & {
  readonly id: string;
  readonly name: string;
  readonly source: string;
  readonly keys?: readonly string[];
};

export type DraftSink = Settings & {
  readonly namespace: string;
  readonly mode: string;
  readonly keys: readonly string[];
};

/** A Flow while it is being written. Settings that the editor has no field for are carried along. */
export interface Draft {
  /** Whether it runs is no part of this. A view's `source` is empty. */
  readonly flow: Settings & { readonly name: string; readonly source: string };
  readonly steps: readonly DraftStep[];
  /** Only a view has them. */
  readonly inputs?: readonly DraftInput[];
  readonly sink: DraftSink;
  readonly wantsBackup: boolean;
  readonly sourceEdit?: SourceEdit;
  /** The saved Flow that the editing began with, by which a change by someone else is noticed. */
  readonly before?: AnyFlow;
}

/** What saving a draft sends. */
export interface Edits {
  readonly sources: readonly { readonly value: Settings & { namespace: string }; readonly before?: object }[];
  readonly flows: readonly { readonly value: Settings & { name: string }; readonly before?: object }[];
}

export const EMPTY_DRAFT: Draft = {
  flow: { name: '', source: '' },
  steps: [],
  sink: { namespace: '', mode: 'upsert', keys: [] },
  wantsBackup: true,
};

export function withId<Own extends object>(settings: Own): Own & { id: string } {
  return { ...settings, id: crypto.randomUUID() };
}

export function draftOf(before: AnyFlow): Draft {
  const common = { ...EMPTY_DRAFT, before, wantsBackup: false };
  if (before.kind === 'default') {
    const { steps, sink, paused, stopped, ...flow } = before;
    return { ...common, flow, steps: steps.map(withId), sink };
  }
  if (before.kind !== 'view') return common;
  const { inputs, sink, paused, stopped, ...flow } = before;
  return {
    ...common,
    flow: { ...flow, source: '' },
    sink,
    inputs: Object.entries(inputs).map(([name, input]) => withId({ ...input, name })),
  };
}

export function flowOf({ flow, steps, inputs, sink }: Draft): Settings & { name: string } {
  if (!inputs) return { ...flow, steps: steps.map(({ id, ...step }) => step), sink };
  const { source, sql, ...view } = flow;
  return {
    ...view,
    inputs: Object.fromEntries(inputs.map(({ id, name, ...input }) => [name, input])),
    sql,
    sink,
  };
}

export function hasSink({ sink }: Draft): boolean {
  return (
    isNamespace(sink.namespace) &&
    (sink.mode === 'append' || sink.keys.length > 0 || tableOf(sink.namespace) === '*')
  );
}

export function missingOfSink({ sink }: Draft): string {
  return isNamespace(sink.namespace) ? "the sink's keys" : 'a sink with its instance, database and table';
}

/** Two of one name would be saved as one. */
export function hasSource({ flow, inputs }: Draft): boolean {
  if (!inputs) return isNamespace(flow.source);
  const names = new Set(
    inputs.flatMap(({ name, source }) => (name && isNamespace(source) ? name.toLowerCase() : [])),
  );
  return names.size > 0 && names.size === inputs.length;
}

/** The namespaces that it reads and no backup covers. */
export function lackingBackup({ flow, inputs }: Draft, manifest: Manifest): string[] {
  return (inputs ?? [flow]).map(({ source }) => source).filter((source) => !isBackedUp(manifest, source));
}

export function backupsFor(
  flow: Settings & { readonly name: string },
  sources: readonly string[],
  { flows }: Manifest,
): Edits['flows'] {
  const made: (Settings & { name: string })[] = [];
  for (const source of sources) {
    const name = freeName(`${flow.name.slice(0, 50)}-backup`, [...flows, ...made]);
    made.push({ name, kind: 'backup', source, stream: flow.stream });
  }
  return made.map((value) => ({ value }));
}

/** In one step with its source and its backup, because whichever started first would take the topic's backlog alone. */
export function editsOf(draft: Draft, manifest: Manifest): Edits {
  const backups = backupsFor(draft.flow, draft.wantsBackup ? lackingBackup(draft, manifest) : [], manifest);
  return {
    sources: sourceEditsOf(draft, manifest),
    flows: [{ value: flowOf(draft), before: draft.before }, ...backups],
  };
}
