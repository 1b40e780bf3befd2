import { namespaceOf, tableAddress } from '../../core/namespace.ts';
import { ID_FIELD } from '../../core/row.ts';
import { type FlowDefinition, sourcesRead } from '../../spec/flow.ts';
import { storedName } from '../../spec/mirror.ts';
import type { Source } from '../../spec/source.ts';
import { type Input, inputsOf, type ViewSettings } from '../../spec/view.ts';

export interface NamedInput extends Input {
  readonly name: string;
  readonly declared: Source;
}

export function namedInputs(definition: FlowDefinition): NamedInput[] {
  const sources = sourcesRead(definition);
  return [...inputsOf(definition.flow.view as ViewSettings)].map(([name, input]) => ({
    ...input,
    name,
    declared: sources.find(({ namespace }) => namespace === input.source) ?? definition.source,
  }));
}

/** A row that the input's steps reject has left the table. */
export function defineInput(
  whole: FlowDefinition,
  { name, source, steps, declared, history }: NamedInput,
  keys: readonly string[],
): FlowDefinition {
  const { covers: _covers, ...definition } = whole;
  const { view: _view, ...flow } = whole.flow;
  const isKeyed = keys.length > 0;
  return {
    ...definition,
    part: { mirror: flow.name, table: name, namespace: tableAddress(namespaceOf(source)), keys },
    source: declared,
    flow: {
      ...flow,
      kind: 'default',
      name: storedName({ flow: flow.name, table: name }),
      source,
      steps,
      onFiltered: isKeyed && steps.length > 0 ? 'delete' : 'drop',
      sink: {
        namespace: `postgresql.view.${flow.name}.${name}`,
        mode: isKeyed ? 'upsert' : 'append',
        // No version of a history takes the place of another.
        keys: history && isKeyed ? [...keys, ID_FIELD] : [...keys],
        keepUid: false,
      },
    },
  };
}
