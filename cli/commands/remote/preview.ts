import { isUtf8 } from 'node:buffer';
import { isPattern } from '../../../shared/core/pattern.ts';
import { suggestion } from '../../../shared/core/suggest.ts';
import type { PastedMessage } from '../../../shared/runners/preview/messages.ts';
import type { Preview } from '../../../shared/runners/preview/schema.ts';
import { storeBytes } from '../../../shared/storage/stored-record.ts';
import { EXIT, UsageError } from '../../errors.ts';
import { parseManifest } from '../../input/manifest-file.ts';
import { peekRecords } from '../../input/peek-records.ts';
import type { ValuesOption } from '../../input/variables.ts';
import { previewReport } from '../../output/preview-report.ts';
import { print } from '../../output/print.ts';
import { ApiClient, path } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

interface PreviewOptions extends TargetOptions, ValuesOption {
  readonly table?: string;
  readonly input?: string;
  readonly limit: number;
}

const MAX_MESSAGES = 1000;

export async function preview(manifestPath: string, name: string, options: PreviewOptions): Promise<number> {
  const { project, flows, sources } = (await parseManifest(manifestPath, options)).manifest;
  const flow = flows.find((own) => own.name === name);
  const names = flows.map((own) => own.name);
  if (!flow) throw new UsageError(`${manifestPath} has no Flow "${name}".${suggestion(name, names)}`);
  const messages =
    options.input === undefined
      ? undefined
      : await messagesIn(
          options.input,
          sources.some(({ topic }) => isPattern(topic)),
        );
  const client = await ApiClient.open(options);
  const body = { flow, sources, messages, limit: options.limit, table: options.table };
  const answer = await client.call<Preview>('POST', path`/projects/${project}/preview`, { body });
  print(options, answer, () => previewReport(name, answer));
  return answer.errors.length + answer.deadLetters.length > 0 ? EXIT.undelivered : EXIT.delivered;
}

async function messagesIn(name: string, withTopics: boolean): Promise<PastedMessage[]> {
  const messages: PastedMessage[] = [];
  for await (const { record } of peekRecords(name)) {
    const { key, value } = record;
    if (value && !isUtf8(value) && !record.topic)
      throw new UsageError(`Message ${messages.length + 1} of ${name} is not UTF-8. Save it as UTF-8.`);
    messages.push({
      topic: (withTopics && record.topic) || undefined,
      key: key ? storeBytes(key) : undefined,
      value: value ? storeBytes(value) : '',
    });
    if (messages.length > MAX_MESSAGES) break;
  }
  if (messages.length === 0) throw new UsageError(`${name} holds no message.`);
  if (messages.length > MAX_MESSAGES)
    console.error(`Warning: only the first ${MAX_MESSAGES} messages are previewed.`);
  return messages.slice(0, MAX_MESSAGES);
}
