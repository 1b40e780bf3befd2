import type { KafkaRecord } from '../../shared/model/record.ts';
import type { PastedMessage } from '../../shared/preview/messages.ts';
import { folderIdentity } from './folder-identity.ts';
import type { LocalRuntime } from './runtime.ts';

/** The messages as a topic's next records. The offsets outlive the process, as appends rely on them. */
export async function sentRecords(
  topic: string,
  messages: readonly PastedMessage[],
  { objects, ports: { table, clock } }: LocalRuntime,
): Promise<KafkaRecord[]> {
  const key = { partition: 'local', sort: `topic#${topic}` };
  const firstOffset = (await table.get(key))?.version ?? 0;
  await table.putIfNewer({ ...key, version: firstOffset + messages.length, body: null });
  const cluster = `${await folderIdentity(objects)}-sent`;
  return messages.map((message, index) => {
    const { key, value } = typeof message === 'string' ? { key: undefined, value: message } : message;
    return {
      cluster,
      topic,
      partition: 0,
      offset: firstOffset + index,
      timestamp: clock.now(),
      key: key === undefined ? null : Buffer.from(key),
      value: Buffer.from(value),
      headers: [],
    };
  });
}
