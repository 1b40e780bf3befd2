import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { sourceSchema } from '../../shared/control/manifest/source-schema.ts';
import { valueText } from '../../shared/core/values/text.ts';
import { Dispatcher } from '../../shared/engine/route/dispatch.ts';
import { FlowIndex } from '../../shared/engine/route/flow-index.ts';
import { Reader } from '../../shared/engine/route/reader.ts';
import { Decoder } from '../../shared/formats/decoder.ts';
import { inferSource } from '../../shared/formats/infer-source.ts';
import { Message, orUnreadable } from '../../shared/formats/message.ts';
import { compileSchema } from '../../shared/formats/schemas/compile.ts';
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
    const dispatcher = new Dispatcher(index);
    dispatcher.dispatch(recordOf(message, offset));
    const { deliveries } = dispatcher.routing;
    return readers.map((reader) => rowsOf(deliveries.get(reader)?.[0].content));
  };
}

export const inferFrom = (messages) =>
  inferSource(messages.map((message) => ({ place: '', message: new Message(recordOf(message)) })));

/** Gives the row of a message that was written with this schema, or its error. */
export async function readerWith(schema, settings = {}) {
  const codec = await compileSchema({ type: 'AVRO', references: [], ...schema });
  const registries = new Map([['', () => ({ codec, fingerprint: 'fingerprint' })]]);
  const decoder = new Decoder(sourceSchema.parse({ namespace: ORDERS, format: 'json', ...settings }));
  return (value) => {
    const message = new Message(recordOf({ value }), registries).through('');
    return [rowsOf(orUnreadable(() => decoder.decode(message)))].flat()[0];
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
