import { unwatchFile, watchFile } from 'node:fs';
import pLimit from 'p-limit';
import { messageOf } from '../../shared/errors.ts';
import { packagePath } from '../../shared/package-path.ts';
import { EXIT, UsageError } from '../errors.ts';
import { InputFile } from '../input/input-file.ts';
import { readManifest } from '../input/manifest-file.ts';
import { DevSession } from '../local/dev-session.ts';
import { brokersOf } from '../local/kafka-feed.ts';
import { LocalRuntime } from '../local/runtime.ts';

export interface DevOptions {
  readonly input?: readonly string[];
  readonly kafka?: string | true;
  readonly data: string;
  readonly postgresPort?: number;
  readonly once?: boolean;
}

const WATCH_INTERVAL_MS = 250;
const TICK_MS = 1000;

export async function devCommand(givenManifest: string | undefined, options: DevOptions): Promise<number> {
  if (options.once && options.kafka)
    throw new UsageError('A topic has no end, so --once cannot be used with --kafka.');
  const manifestPath = givenManifest ?? packagePath('examples/users/wormhole.yaml');
  const inputs = options.input ?? (givenManifest ? [] : [packagePath('examples/users/feed.jsonl')]);
  const local = await readManifest(manifestPath);
  const brokers = options.kafka && brokersOf(options.kafka, local.manifest);
  const files: InputFile[] = [];
  for (const name of inputs) files.push(await InputFile.open(name));
  for (const file of files) file.isBeingWritten = !options.once && file.name !== '-';

  const runtime = await LocalRuntime.start({
    folder: options.data,
    keepsTable: true,
    postgresPort: options.postgresPort,
  });
  const session = new DevSession(runtime, options.data, brokers || undefined);
  try {
    await session.apply(local);
    for (const file of files) await session.feed(file);
    if (options.once) await session.catchUp().then(() => session.settle());
    else await serve(session, manifestPath, files);
    return options.once && !session.isAllDelivered ? EXIT.undelivered : EXIT.delivered;
  } finally {
    await session.close();
    await Promise.all(files.map((file) => file.close()));
  }
}

/** Follows the files until the process is told to stop. */
async function serve(session: DevSession, manifestPath: string, files: readonly InputFile[]): Promise<void> {
  // One thing at a time, so that a saved manifest applies between batches.
  const queue = pLimit(1);
  const enqueue = (work: () => Promise<void>): Promise<void> =>
    queue(work).catch((error: unknown) => session.warn(messageOf(error)));
  const watched = new Map(files.map((file) => [file.name, () => session.feed(file)]));
  watched.set(manifestPath, async () => session.apply(await readManifest(manifestPath)));
  for (const [path, onSave] of watched)
    watchFile(path, { interval: WATCH_INTERVAL_MS }, () => void enqueue(onSave));

  const interrupted = new Promise<void>((resolve) =>
    process.once('SIGINT', resolve).once('SIGTERM', resolve),
  );
  await enqueue(() => session.catchUp());
  console.log(`Ready. Watching ${[...watched.keys()].join(' and ')}. Press Ctrl-C to stop.`);
  const ticker = setInterval(() => queue.pendingCount === 0 && enqueue(() => session.catchUp()), TICK_MS);
  try {
    await Promise.race([interrupted, session.failure]);
  } finally {
    clearInterval(ticker);
    for (const path of watched.keys()) unwatchFile(path);
    await enqueue(async () => {});
  }
}
