import type { Trace } from '../../shared/runners/rows/story.ts';
import type { TraceRequest } from '../../shared/runners/rows/trace.ts';
import { momentSchema } from '../../shared/spec/fields.ts';
import { UsageError } from '../errors.ts';
import { isFile } from '../input/is-file.ts';
import { keyIn, type RowOptions } from '../input/keys.ts';
import { print, redrawLine } from '../output/print.ts';
import { storyText } from '../output/story.ts';
import { ApiClient, path } from '../remote/client.ts';

interface TraceOptions extends RowOptions {
  readonly from?: string;
  readonly to?: string;
}

const STEP_MS = 1000;

export async function traceCommand(target: string, options: TraceOptions): Promise<void> {
  const request = { key: keyIn(options), from: options.from, to: options.to };
  const { story } = isFile(target)
    ? await inFolder(target, request, options)
    : await follow(async (after) =>
        (await ApiClient.open(options)).call('POST', path`/projects/${target}/trace`, {
          body: { ...request, source: options.source, after },
        }),
      );
  if (story) print(options, story, () => storyText(story));
}

async function inFolder(manifest: string, request: TraceRequest, options: TraceOptions): Promise<Trace> {
  const [{ withRowScope }, { trace }] = [
    await import('../local/row-runtime.ts'),
    await import('../../shared/runners/rows/trace.ts'),
  ];
  for (const end of ['from', 'to'] as const) {
    const { error } = momentSchema.optional().safeParse(request[end]);
    if (error) throw new UsageError(`--${end}: ${error.issues[0]?.message}`);
  }
  return withRowScope(manifest, options, (scope, { ports }) =>
    follow((after) => trace(scope, { ...request, after }, ports, Date.now() + STEP_MS)),
  );
}

async function follow(step: (after: string | undefined) => Promise<Trace>): Promise<Trace> {
  let answer = await step(undefined);
  for (; answer.next; answer = await step(answer.next))
    if (process.stderr.isTTY)
      redrawLine(`Searching: ${answer.objectsRead}${answer.objects ? ` of ${answer.objects}` : ''} objects`);
  if (process.stderr.isTTY) redrawLine('');
  return answer;
}
