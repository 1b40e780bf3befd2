import { spawn } from 'node:child_process';
import { unwatchFile, watchFile } from 'node:fs';
import { messageOf } from '../../shared/core/errors.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { EXIT, UsageError } from '../errors.ts';
import { InputFile } from '../input/input-file.ts';
import { readManifest } from '../input/manifest-file.ts';
import type { ValuesOption } from '../input/variables.ts';
import { DevSession } from '../local/dev-session.ts';
import { clusterOf } from '../local/kafka-feed.ts';
import { startLocalApi } from '../local/local-api.ts';
import { LocalRuntime } from '../local/runtime.ts';

interface DevOptions extends ValuesOption {
  readonly input?: readonly string[];
  readonly asNew?: boolean;
  readonly kafka?: string | true;
  readonly data: string;
  readonly postgresPort?: number;
  readonly port?: number;
  readonly open?: boolean;
  readonly empty?: boolean;
  readonly once?: boolean;
}

const WATCH_INTERVAL_MS = 250;
const TICK_MS = 1000;

export async function devCommand(givenManifest: string | undefined, options: DevOptions): Promise<number> {
  if (options.once && options.kafka)
    throw new UsageError('A topic has no end, so --once cannot be used with --kafka.');
  if (options.empty && givenManifest) throw new UsageError('Give either a manifest or --empty.');
  const isExample = !givenManifest && !options.empty;
  const manifestPath = isExample ? packagePath('examples/users/wormhole.yaml') : givenManifest;
  const inputs = options.input ?? (isExample ? [packagePath('examples/users/feed.jsonl')] : []);
  const local = manifestPath === undefined ? undefined : await readManifest(manifestPath, options);
  const cluster = options.kafka && clusterOf(options.kafka, local?.manifest.instances ?? []);
  const files: InputFile[] = [];
  for (const name of inputs) files.push(await InputFile.open(name));
  for (const file of files) file.isBeingWritten = !options.once && file.name !== '-';

  const runtime = await LocalRuntime.start({
    folder: options.data,
    keepsTable: true,
    postgresPort: options.postgresPort,
  });
  const session = new DevSession(runtime, options.data, cluster || undefined);
  try {
    await session.start(local, files, options.asNew);
    if (options.once) await session.catchUp().then(() => session.settle());
    else await serve(session, manifestPath, files, options);
    return options.once && !session.isAllDelivered ? EXIT.undelivered : EXIT.delivered;
  } finally {
    await session.close();
    await Promise.all(files.map((file) => file.close()));
  }
}

/** Serves the API and follows the files until the process is told to stop. */
async function serve(
  session: DevSession,
  manifestPath: string | undefined,
  files: readonly InputFile[],
  options: DevOptions,
): Promise<void> {
  const api = await startLocalApi(session, options.data, options.port);
  console.log(`API: ${api.url}/api\nToken: ${api.token}`);
  // In the fragment, which a browser sends to no server.
  const consoleUrl = `${api.url}/#token=${api.token}`;
  console.log(`Console: ${consoleUrl}`);
  if (options.open) openBrowser(consoleUrl);
  const enqueue = (work: () => Promise<void>): Promise<void> =>
    session.inTurn(work).catch((error: unknown) => session.warn(messageOf(error)));
  const watched = new Map(files.map((file) => [file.name, () => session.feed(file)]));
  if (manifestPath)
    for (const path of [manifestPath, options.values].filter((own) => typeof own === 'string'))
      watched.set(path, async () => session.apply(await readManifest(manifestPath, options)));
  for (const [path, onSave] of watched)
    watchFile(path, { interval: WATCH_INTERVAL_MS }, () => void enqueue(onSave));

  const interrupted = new Promise<void>((resolve) =>
    process.once('SIGINT', resolve).once('SIGTERM', resolve),
  );
  await enqueue(() => session.tick());
  const watching = watched.size > 0 ? ` Watching ${[...watched.keys()].join(' and ')}.` : '';
  console.log(`Ready.${watching} Press Ctrl-C to stop.`);
  const ticker = setInterval(
    () => session.inTurn.pendingCount === 0 && enqueue(() => session.tick()),
    TICK_MS,
  );
  try {
    await interrupted;
  } finally {
    clearInterval(ticker);
    for (const path of watched.keys()) unwatchFile(path);
    await api.close();
    await enqueue(async () => {});
  }
}

/** If there is no browser, the printed address serves. */
function openBrowser(url: string): void {
  if (!process.stdout.isTTY) return;
  const openers: Partial<Record<string, string[]>> = {
    darwin: ['open'],
    win32: ['rundll32', 'url.dll,FileProtocolHandler'],
  };
  const [program = 'xdg-open', ...flags] = openers[process.platform] ?? [];
  spawn(program, [...flags, url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
