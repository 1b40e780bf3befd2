import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { parseDocument } from 'yaml';
import { UsageError, unreadableFile } from '../../errors.ts';
import { ApiClient } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

interface CallOptions extends TargetOptions {
  readonly body?: string;
  readonly ifMatch?: string;
}

export async function call(method: string, route: string, options: CallOptions): Promise<void> {
  const body = options.body === undefined ? undefined : parseBody(await bodyText(options.body));
  if (body !== undefined && method.toUpperCase() === 'GET') throw new UsageError('A GET takes no --body.');
  const client = await ApiClient.open(options);
  const path = `/${route.replace(/^\/?(api\/)?/, '')}`;
  const answer = await client.call(method.toUpperCase(), path, { body, ifMatch: options.ifMatch });
  console.log(JSON.stringify(answer, null, options.json ? undefined : 2));
}

function bodyText(given: string): string | Promise<string> {
  if (given === '-') return text(process.stdin);
  if (!given.startsWith('@')) return given;
  return readFile(given.slice(1), 'utf8').catch((error: unknown) => {
    throw unreadableFile(given.slice(1), error);
  });
}

function parseBody(source: string): unknown {
  const document = parseDocument(source, { prettyErrors: false });
  const [error] = document.errors;
  if (error)
    throw new UsageError(`The body is neither JSON nor YAML, from character ${error.pos[0] + 1} on.`);
  return document.toJS();
}
