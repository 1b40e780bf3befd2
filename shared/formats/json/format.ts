import { versionOf } from '../../core/changes/versions.ts';
import { DEFAULT_PROTOCOL } from '../../core/protocol.ts';
import { engineSettings } from '../../spec/source.ts';
import { withoutPositions } from '../change-format.ts';
import type { Format } from '../format.ts';
import { JSON_TEXT } from '../json-message.ts';
import { columnsSetting, decodeLooseRows, pinsOf, type WithColumns } from '../loose-rows.ts';
import { eventTimeOf } from '../unix-time.ts';
import { schemaReader } from './read.ts';
import { type MessageSchema, messageSchema } from './schema.ts';

export const json: Format<WithColumns & { readonly schema?: MessageSchema }> = {
  name: 'json',
  aliases: ['ums_extension'],
  title: 'JSON',
  summary: 'Any JSON object. Each message is one row, or as many as its `schema` makes of it.',
  testedAgainst: "Messages written to the original Wormhole's specification of UMS_Extension.",
  settings: {
    schema: messageSchema.optional().describe('The fields to read from each message, with their types.'),
    columns: columnsSetting,
    ...engineSettings.pick({ idFrom: true, epoch: true, useDefaultKey: true, renameKeyConfig: true }).shape,
  },
  tableFrom: 'topic',

  settingsProblems(source) {
    const twice = { path: ['columns'], message: 'Give the types in "schema", or leave that out.' };
    return [...withoutPositions(source), ...(source.schema && source.columns ? [twice] : [])];
  },

  peek(message) {
    message.as(JSON_TEXT);
    return { protocol: DEFAULT_PROTOCOL };
  },

  reader({ source, time, epochOf }) {
    const [pins, readBySchema] = [pinsOf(source), source.schema && schemaReader(source.schema, time)];
    return (message) => {
      const [{ record }, { exact }] = [message, message.as(JSON_TEXT)];
      const version = (): bigint => versionOf(epochOf(record), BigInt(record.offset));
      const arrival = (): string => eventTimeOf(undefined, record, time);
      if (readBySchema) return readBySchema(exact, { version, arrival });
      const context = { eventTime: arrival(), time, pins, versionAt: version };
      return decodeLooseRows({ operation: 'i', rows: [exact], absent: 'null' }, context);
    };
  },
};
