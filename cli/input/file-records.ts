import { basename, resolve } from 'node:path';
import { parseKafkaKey } from '../../shared/core/address.ts';
import { matchesNamespace, namespaceOf, parseNamespace } from '../../shared/core/namespace.ts';
import { isPattern } from '../../shared/core/pattern.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../shared/core/record.ts';
import { type AnyDefinition, isBackup, isView, sourcesRead } from '../../shared/spec/flow.ts';
import { readsTopic, type Source, topicOf } from '../../shared/spec/source.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { plural } from '../output/text.ts';
import { capturedRecords } from './captured-records.ts';
import { folderIdentity } from './folder-identity.ts';
import type { InputFile } from './input-file.ts';
import { claimOffsets } from './offsets.ts';

export interface FileRecord {
  readonly record: KafkaRecord;
  /** The offset that its piece of the file was given, even if the record brought a position of its own. */
  readonly fileOffset: number;
  readonly line: number;
  /** Its position is its own, from kcat or Lambda. */
  readonly isCaptured: boolean;
}

interface FeedOptions {
  /** Give new offsets even to messages that were fed before. */
  readonly asNew?: boolean;
  /** Called once if messages keep their earlier offsets, with the last of those. */
  onRefeed?(notice: string, lastOffset: number): void;
}

/** A file's messages as the Kafka records that they would have been, some at a time. */
export async function* fileRecords(
  file: InputFile,
  flows: readonly AnyDefinition[],
  objects: ObjectStore,
  { asNew, onRefeed }: FeedOptions = {},
): AsyncIterable<FileRecord[]> {
  const topics = new TopicFinder(flows);
  const cluster = await folderIdentity(objects);
  const segments = [...(await claimOffsets(file, objects, asNew))];
  const old = segments.filter(({ fedAs }) => fedAs);
  const oldCount = old.reduce((total, { count }) => total + count, 0);
  let untold = old.at(-1);
  let [segment, used] = [segments.shift(), 0];
  for await (const pieces of file.pieces()) {
    const records: FileRecord[] = [];
    for (const { bytes, line } of pieces) {
      if (used === segment?.count) [segment, used] = [segments.shift(), 0];
      // The file has grown since its offsets were claimed. The rest is for the next time that it is fed.
      if (!segment) break;
      const offset = segment.firstOffset + used++;
      const captured = capturedRecords(bytes);
      if (untold && segment.fedAs && !captured) {
        onRefeed?.(refeedNotice(file.name, segment.fedAs, oldCount), untold.firstOffset + untold.count - 1);
        untold = undefined;
      }
      const own = captured?.map((record) => topics.adopt({ ...record, cluster: `${cluster}-captured` })) ?? [
        {
          cluster,
          topic: topics.forMessage(bytes),
          partition: 0,
          offset,
          timestamp: segment.timestamp,
          key: null,
          value: bytes,
          headers: [],
        },
      ];
      for (const record of own)
        records.push({ record, fileOffset: offset, line, isCaptured: captured !== undefined });
    }
    yield records;
  }
}

function refeedNotice(name: string, fedAs: string, count: number): string {
  const earlier = fedAs === resolve(name) || basename(fedAs) === '-' ? '' : ` from ${fedAs}`;
  return (
    `Note: ${name === '-' ? 'standard input' : name} repeats ${plural(count, 'message')} fed before${earlier}. ` +
    'A repeat keeps its offset, so it is a redelivery and not a new change. To have the whole file taken as new, use --as-new.'
  );
}

/** The topic decides whose dead letter an unreadable message is, so a file's messages need the right one. */
class TopicFinder {
  readonly #sources: readonly Source[];
  readonly #fallback: string;
  readonly #found = new Map<string, string>();

  constructor(flows: readonly AnyDefinition[]) {
    this.#sources = flows.flatMap(sourcesRead);
    // A wildcard backup has no topic of its own, and takes a message from any.
    const named = flows.filter((own) => !isBackup(own) || topicOf(own.source) !== undefined);
    const [only, another] = new Set(
      named.flatMap((own) => (isView(own) ? sourcesRead(own) : own.source)).map(topicOf),
    );
    this.#fallback = only !== undefined && another === undefined && !isPattern(only) ? only : UNKNOWN_TOPIC;
  }

  forMessage(bytes: Buffer): string {
    const text = namespaceText(bytes);
    if (text === '') return this.#fallback;
    const known = this.#found.get(text);
    if (known) return known;
    const namespace = parseNamespace(text);
    const source =
      namespace && this.#sources.find((own) => matchesNamespace(namespaceOf(own.namespace), namespace));
    const own = source ? (topicOf(source) ?? namespace.database) : this.#fallback;
    const topic = isPattern(own) ? UNKNOWN_TOPIC : own;
    if (source) this.#found.set(text, topic);
    return topic;
  }

  /** A captured record that says nothing of its table, on a topic that no source names, is treated like a bare one. */
  adopt(record: KafkaRecord): KafkaRecord {
    // Beside a pattern, another topic is more likely another schema's than a mistake.
    const isClaimed = this.#sources.some(
      (source) => isPattern(source.topic) || readsTopic(source, record.topic),
    );
    if (isClaimed || parseKafkaKey(String(record.key)) || (record.value && isAddressed(record.value)))
      return record;
    return { ...record, topic: this.#fallback };
  }
}

function isAddressed(bytes: Buffer): boolean {
  return (
    parseNamespace(namespaceText(bytes)) !== undefined && bytes.toString('latin1').trimEnd().endsWith('}')
  );
}

/** Without its opening quote, which makes the search far quicker where there is none. */
const NAMESPACE = Buffer.from('namespace"');

/** Found without parsing, so that it works on a broken message too. */
function namespaceText(bytes: Buffer): string {
  let start = bytes.indexOf(NAMESPACE) - 1;
  if (start >= 0) start = bytes.indexOf('"namespace"', start);
  return (
    (start >= 0 && /^"namespace"\s*:\s*"([^"]*)"/.exec(bytes.toString('utf8', start, start + 600))?.[1]) || ''
  );
}
