import { userInfo } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import type { ErasureReport } from '../../shared/runners/rows/erasure-state.ts';
import type { GivenKey } from '../../shared/runners/rows/sought.ts';
import { UsageError } from '../errors.ts';
import { isFile } from '../input/is-file.ts';
import { keyIn, keysInFile, type RowOptions } from '../input/keys.ts';
import { print, redrawLine } from '../output/print.ts';
import { formatTable } from '../output/table.ts';
import { ApiClient, path } from '../remote/client.ts';

interface EraseOptions extends RowOptions {
  readonly keys?: string;
  readonly unreadable?: boolean;
  readonly yes?: boolean;
}

type Step = (after: string | undefined) => Promise<ErasureReport>;

const STEP_MS = 1000;
/** For another process on the same folder to end the batch that it is on. */
const LOCAL_BATCH_MS = 5000;

export async function eraseCommand(target: string, options: EraseOptions): Promise<void> {
  const { source, unreadable, yes: confirm } = options;
  if (options.keys && options.key) throw new UsageError('Give --key or --keys, and not both.');
  const keys = options.keys ? await keysInFile(options.keys) : [keyIn(options)];
  const report = isFile(target)
    ? await inFolder(target, keys, options)
    : await follow(async (after) =>
        // Opened each time, since an erasure can outlast a token.
        (await ApiClient.open(options)).call('POST', path`/projects/${target}/erasures`, {
          body: { source, keys, confirm, unreadable, after },
        }),
      );
  print(options, report, () => reportText(report));
}

async function inFolder(
  manifest: string,
  keys: readonly GivenKey[],
  options: EraseOptions,
): Promise<ErasureReport> {
  const [{ withRowScope }, { erase }] = [
    await import('../local/row-runtime.ts'),
    await import('../../shared/runners/rows/erase.ts'),
  ];
  const { LostRuns, isSharedNow } = await import('../local/dead-processes.ts');
  const request = {
    keys,
    by: options.yes ? userInfo().username : undefined,
    takesUnreadable: options.unreadable,
  };
  return withRowScope(manifest, options, async (scope, runtime) => {
    const lost = new LostRuns(options.data, runtime.objects);
    return follow(async (after) => {
      if (options.yes) for await (const address of lost.find()) await runtime.launcher.abandon(address);
      const minOverlapMs = (await isSharedNow(options.data)) ? LOCAL_BATCH_MS : 0;
      return erase(scope, { ...request, after }, { ...runtime.ports, minOverlapMs }, Date.now() + STEP_MS);
    });
  });
}

async function follow(step: Step): Promise<ErasureReport> {
  let [report, told] = [await step(undefined), ''];
  while (report.state !== 'done' && report.state !== 'planned') {
    const { waitingFor = '', waitSeconds = 0, objectsRead, state } = report;
    if (process.stderr.isTTY)
      redrawLine(waitingFor || `${state === 'planning' ? 'Searching' : 'Erasing'}: ${objectsRead} objects`);
    else if (waitingFor && waitingFor.slice(0, 40) !== told.slice(0, 40))
      console.error(`Waiting. ${waitingFor}`);
    told = waitingFor;
    await setTimeout(waitSeconds * 1000);
    report = await step(report.next);
  }
  if (process.stderr.isTTY) redrawLine('');
  return report;
}

function reportText({ state, number, places, unreached }: ErasureReport): string {
  const isPlan = state === 'planned';
  return [
    places.length > 0
      ? formatTable(
          ['place', isPlan ? 'rows to erase' : 'rows erased'],
          places.map(({ place, rows }) => [place, String(rows)]),
        )
      : 'No row was found.',
    ['Out of reach:', ...unreached.map((sentence) => `  ${sentence}`)].join('\n'),
    isPlan
      ? 'Nothing was changed. To erase for good, add --yes.'
      : `Erasure ${number} is done. From now on, no Flow is given these rows.`,
  ].join('\n\n');
}
