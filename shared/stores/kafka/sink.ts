import { randomUUID } from 'node:crypto';
import type { Change, Shape } from '../../core/changes/change.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { at, chunks, groupBy } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { formatNamespace } from '../../core/namespace.ts';
import { DEFAULT_PROTOCOL } from '../../core/protocol.ts';
import { TIME_FIELD } from '../../core/row.ts';
import { joinedKey, keyPartText } from '../documents/keys.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { avroFormat, type BodyFormat, bodyFormat } from './bodies.ts';
import { type Publisher, publish } from './publish.ts';
import { readdressed } from './readdress.ts';
import type { KafkaSettings } from './settings.ts';

const PARTIAL_UPDATE = new RowError(
  'UNCHANGED_VALUE',
  'The message leaves out a column as unchanged, and a topic has no stored row to keep it from. Give the table REPLICA IDENTITY FULL.',
);
const NO_EVENT_TIME = new RowError(
  'BAD_VALUE',
  `"${TIME_FIELD}" is null, but every UMS row needs its event time. Give it one in a SQL step.`,
);

export function kafkaSink(
  target: SinkTarget,
  settings: KafkaSettings,
  send: Publisher<unknown>['send'],
): Sink {
  const { namespace, isBackfill } = target;
  const protocol = settings.protocol ?? (isBackfill || settings.topic ? 'data_batch_data' : DEFAULT_PROTOCOL);
  const maxBytes = settings.maxMessageBytes;
  const formatOf = async (shape: Shape, register?: SinkTarget['register']): Promise<BodyFormat> =>
    settings.format === 'avro'
      ? avroFormat(shape, settings, { ...target, register })
      : bodyFormat(shape, settings, protocol, namespace);
  return {
    async write({ shape, changes }) {
      const format = await formatOf(shape, target.register);
      const refused = refusals(shape, changes, format);
      const byKey = groupBy(
        changes.filter((change) => !refused.has(change)),
        (change) => rowKey(shape, change),
      );
      const groups = [...byKey.values()].flatMap((alike) => chunks(alike, format.maxRows));
      const failed = await publish(groups, {
        maxBytes,
        send,
        encode: (rows) => {
          const lane = rowKey(shape, at(rows, 0)) ?? randomUUID();
          const key = `${protocol}.${formatNamespace(namespace)}...${lane}`;
          return { key: Buffer.from(key), value: Buffer.from(format.write(rows)), lane };
        },
      });
      return { stale: new Set(), failed: new Map([...refused, ...failed]) };
    },

    async check({ shape, changes }) {
      return { failed: refusals(shape, changes, await formatOf(shape)) };
    },

    forward: (records) =>
      publish(chunks(records, 1), {
        maxBytes,
        send,
        encode: (group) => readdressed(at(group, 0), namespace),
      }),
  };
}

function refusals(shape: Shape, changes: readonly Change[], { required }: BodyFormat): Map<Change, RowError> {
  if (isPartialUpdate(shape)) return new Map(changes.map((change) => [change, PARTIAL_UPDATE]));
  const timeless = changes.filter(({ values }) => required !== undefined && values[required] === null);
  return new Map(timeless.map((change) => [change, NO_EVENT_TIME]));
}

/** Undefined if the sink has no keys. An append may have a null in one. */
function rowKey({ columns, keys }: Shape, { values }: Change): string | undefined {
  if (keys.length === 0) return undefined;
  const parts = keys.map((index) => {
    const value = values[index] ?? null;
    return value === null ? '\0' : keyPartText(value, at(columns, index).type);
  });
  return joinedKey(parts, 'escaped');
}
