import { stringify } from 'yaml';
import type { EntryView, MessageField, Settings } from '../../api/types.ts';

export interface DraftStep {
  /** Follows the step when it is moved. */
  readonly id: number;
  readonly sql?: string;
  readonly lookup?: Settings & { from: string; join: string; sql: string };
  readonly custom?: string;
}

export type DraftSink = Settings & {
  readonly namespace: string;
  readonly mode: string;
  readonly keys: readonly string[];
};

export type DraftSource = Settings & {
  readonly format: string;
  readonly schema?: { readonly fields: readonly MessageField[] };
};

/** A Flow while it is being written. Settings that the editor has no field for are carried along. */
export interface Draft {
  readonly flow: Settings & { readonly name: string; readonly source: string };
  readonly steps: readonly DraftStep[];
  readonly sink: DraftSink;
  /** Present once it differs from what the project has for this namespace. */
  readonly source?: DraftSource;
  /** What the project had then, to notice a change by someone else. */
  readonly sourceBefore?: DraftSource;
}

let lastStepId = 0;

export function newStep(settings: Omit<DraftStep, 'id'>): DraftStep {
  return { ...settings, id: ++lastStepId };
}

export function draftOf(saved: EntryView<'flow'> | undefined): Draft {
  if (saved?.value.kind !== 'default')
    return { flow: { name: '', source: '' }, steps: [], sink: { namespace: '', mode: 'upsert', keys: [] } };
  const { steps, sink, ...flow } = saved.value;
  return { flow, steps: steps.map(newStep), sink };
}

export const isNamespace = (text: string): boolean => /^([^.]+\.){3}[^.]+((\.[^.]*){3})?$/.test(text);

export const tableOf = (namespace: string): string => namespace.split('.')[3] ?? '';

export function flowOf({ flow, steps, sink }: Draft): Settings {
  return { ...flow, steps: steps.map(({ id, ...step }) => step), sink };
}

export function sourcesOf({ flow, source }: Draft): (DraftSource & { namespace: string })[] {
  return source ? [Object.assign({ namespace: '' }, source, { namespace: flow.source })] : [];
}

export function hasSink({ sink }: Draft): boolean {
  return (
    isNamespace(sink.namespace) &&
    (sink.mode === 'append' || sink.keys.length > 0 || tableOf(sink.namespace) === '*')
  );
}

export function covers(pattern: string, namespace: string): boolean {
  const parts = namespace.toLowerCase().split('.');
  return pattern
    .toLowerCase()
    .split('.')
    .every((part, index) => part === '*' || part === parts[index]);
}

/** What a new Flow adds to its project. */
export function additionsOf(draft: Draft, withBackup: boolean): { sources: Settings[]; flows: Settings[] } {
  const { name, source, stream } = draft.flow;
  const backup = { name: `${name.slice(0, 57)}-backup`, kind: 'backup', source, stream };
  return { sources: sourcesOf(draft), flows: [flowOf(draft), ...(withBackup ? [backup] : [])] };
}

export function yamlOf(draft: Draft, withBackup: boolean): string {
  const { sources, flows } = additionsOf(draft, withBackup);
  return stringify({ sources: draft.source && sources, flows }, { lineWidth: 0 });
}

/** Adds the fields that are new, and leaves the others as they were adjusted. */
export function mergedFields(
  own: readonly MessageField[],
  inferred: readonly MessageField[],
): MessageField[] {
  const kept = own.map((field) => {
    const inner = inferred.find(({ name }) => name === field.name)?.sub_fields;
    return field.sub_fields && inner
      ? { ...field, sub_fields: mergedFields(field.sub_fields, inner) }
      : field;
  });
  return [...kept, ...inferred.filter((field) => !own.some(({ name }) => name === field.name))];
}
