import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { QUICK_START, startJava } from './kafka-broker.ts';
import { freePort, stopProcess, TOOLS, waitUntil } from './servers.ts';

/** Apicurio Registry, in memory. `url` is that of Confluent's API, and `ownUrl` that of its own. */
export async function startRegistry() {
  const [server, folder] = [
    join(TOOLS, 'registry/server'),
    mkdtempSync(join(tmpdir(), 'wormhole-registry-')),
  ];
  const jar = join(
    server,
    readdirSync(server).find((name) => name.endsWith('.jar')),
  );
  const port = await freePort();
  const settings = ['-Dquarkus.http.host=127.0.0.1', `-Dquarkus.http.port=${port}`];
  const child = startJava([...QUICK_START, ...settings, '-jar', jar], join(folder, 'log'));
  const url = `http://127.0.0.1:${port}/apis/ccompat/v6`;
  await waitUntil('the registry answers', async () => (await fetch(`${url}/subjects`)).ok, 120_000);
  return {
    url,
    ownUrl: `http://127.0.0.1:${port}/apis/registry/v2`,
    async stop() {
      await stopProcess(child, 'SIGKILL');
      rmSync(folder, { recursive: true });
    },
  };
}

/** What a registry answers about each of these schemas, and about those that they refer to, by path. */
export async function answersAbout(url, ids) {
  const answers = {};
  const ask = async (path) => {
    answers[path] = await (await fetch(url + path)).json();
    for (const { subject, version } of answers[path].references ?? [])
      await ask(`/subjects/${encodeURIComponent(subject)}/versions/${version}`);
  };
  for (const id of new Set(ids)) await ask(`/schemas/ids/${id}`);
  return answers;
}
