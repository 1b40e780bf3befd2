import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { listenOnPort } from './usual-port.ts';

export interface EmbeddedPostgres {
  readonly url: string;
  close(): Promise<void>;
}

const USUAL_PORT = 54_329;

/** PGlite on a loopback port, so that the real driver, and psql, can reach it. Without a path, in memory. */
export async function startEmbeddedPostgres(options: {
  path?: string;
  port?: number;
}): Promise<EmbeddedPostgres> {
  if (options.path && !existsSync(options.path)) await initialize(options.path);
  const db = await PGlite.create(options.path);
  try {
    const choice = { chosen: options.port, usual: USUAL_PORT, flag: '--postgres-port' };
    const server = await listenOnPort(choice, (port) => listen(db, port));
    return {
      url: `postgres://postgres@${server.getServerConn()}`,
      async close() {
        await server.stop();
        await db.close();
      },
    };
  } catch (error) {
    await db.close();
    throw error;
  }
}

/** Made under another name, so that an interrupted first start does not leave a folder that never opens. */
async function initialize(path: string): Promise<void> {
  const draft = `${path}.draft`;
  await rm(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  await rename(draft, path);
}

async function listen(db: PGlite, port: number): Promise<PGLiteSocketServer> {
  const server = new PGLiteSocketServer({ db, host: '127.0.0.1', port, maxConnections: 100 });
  await server.start();
  return server;
}
