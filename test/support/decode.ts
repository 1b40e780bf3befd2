import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { valueText } from '../../shared/core/values/text.ts';
import { dispatch } from '../../shared/engine/route/dispatch.ts';
import { FlowIndex } from '../../shared/engine/route/flow-index.ts';
import { Reader } from '../../shared/engine/route/reader.ts';
import { ORDERS, recordOf } from './messages.ts';

/** Routes one message among Flows of these sources. Gives each one's rows as objects of text, or its error. */
export function decoderOf(...given) {
  const sources = given.map((source) => ({ namespace: ORDERS, ...source }));
  const sink = { namespace: 'custom.a.b.c', mode: 'append' };
  const flows = sources.map(({ namespace }, index) => ({ name: `f${index}`, source: namespace, sink }));
  const readers = defineFlows(manifestSchema.parse({ project: 'shop', sources, flows })).map(
    (own) => new Reader(own, ''),
  );
  const index = new FlowIndex(readers);
  return (message, offset = 0) => {
    const { deliveries } = dispatch([recordOf(message, offset)], index);
    return readers.map((reader) => rowsOf(deliveries.get(reader)?.[0].content));
  };
}

function rowsOf(content) {
  if (!content?.rows) return content;
  const cell = (value, index) => [
    content.columns[index].name,
    value === null ? null : valueText(value, content.columns[index].type),
  ];
  return content.rows.map((row) => (row instanceof Error ? row : Object.fromEntries(row.map(cell))));
}
