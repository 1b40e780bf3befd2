import { ConfigurationError } from '../../core/errors.ts';
import { namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { defineInput, namedInputs } from '../../engine/views/inputs.ts';
import { type AnyFlow, type Flow, type FlowDefinition, sourcesRead } from '../../spec/flow.ts';
import { sinkIdentity } from '../../spec/job.ts';
import type { Manifest } from '../../spec/manifest.ts';

/** What a manifest has to say of views, apart from their queries. */

/** Each input as a Flow of its own, with its place in the view's settings. */
export function inputDefinitions(definition: FlowDefinition): [name: string, definition: FlowDefinition][] {
  const names = Object.keys(definition.flow.view?.inputs ?? {});
  return names.length === 0
    ? []
    : namedInputs(definition).map((input, index) => [
        names[index] ?? input.name,
        defineInput(definition, input, input.keys ?? ['key']),
      ]);
}

export function requireOneTimeZone(definition: FlowDefinition): void {
  const zones = new Set(sourcesRead(definition).map(({ timeZone }) => timeZone));
  if (zones.size > 1)
    throw new ConfigurationError(
      `Its sources are in several time zones (${[...zones].join(', ')}), so their times would not compare. Give them one timeZone.`,
    );
}

/** It deletes the rows of its table that its query lacks. Alerts delete nothing, and may share a sink. */
export function requireOnlyWriter({ flows }: Manifest, { name, sink }: Flow): void {
  const rival = flows.find(
    (own: AnyFlow) =>
      own.name !== name &&
      (own.kind === 'default' || own.kind === 'view') &&
      (own.sink.mode === 'upsert' || sink.mode === 'upsert') &&
      !own.stopped &&
      sinkIdentity(own.sink) === sinkIdentity(sink),
  );
  if (rival)
    throw new ConfigurationError(
      `Flow "${rival.name}" writes this table too, but a view has to own its sink. Give one of them another.`,
    );
}

/** For a Flow whose SQL step sees one batch only: the view that would do what it means. */
export function viewAdvice({ name, source, steps, sink }: Flow, position: number): string {
  const [{ table }, sql] = [namespaceOf(source), steps[position]?.sql ?? ''];
  const input =
    table === WILDCARD || !/^[A-Za-z_]\w*$/.test(table) || /\bincrement\b/i.test(sql) ? 'increment' : table;
  const earlier = position > 0 ? `, steps: ${JSON.stringify(steps.slice(0, position))}` : '';
  const { namespace, keys, mode: _mode, keepUid: _keepUid, ...others } = sink;
  const settings = Object.entries(others).map(([setting, value]) => `, ${setting}: ${JSON.stringify(value)}`);
  return [
    "For an answer over all the rows, make the Flow a view. Its input's keys are the columns that identify a source row:",
    `  - name: ${name}`,
    '    kind: view',
    '    inputs:',
    `      ${input}: { source: ${JSON.stringify(source)}, keys: [id]${earlier} }`,
    '    sql: |',
    ...sql
      .trim()
      .split('\n')
      .map((line) => `      ${line}`),
    `    sink: { namespace: ${JSON.stringify(namespace)}, keys: [${keys.join(', ') || 'KEY'}]${settings.join('')} }`,
  ].join('\n');
}
