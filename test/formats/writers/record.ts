import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { answersAbout, startRegistry } from '../../services/registry.ts';
import { freePort, startMoto } from '../../services/servers.ts';

/** Records what `write.py` prints, with the registry's answers. WRITERS_PYTHON has `requirements.txt` installed. */

const AWS = {
  AWS_ACCESS_KEY_ID: 'testtest',
  AWS_SECRET_ACCESS_KEY: 'testtest',
  AWS_DEFAULT_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
};

const [registry, moto] = await Promise.all([startRegistry(), startMoto(await freePort())]);
try {
  const { stdout } = await promisify(execFile)(
    process.env.WRITERS_PYTHON ?? 'python3',
    [join(import.meta.dirname, 'write.py'), registry.url, moto.endpoint],
    { env: { ...process.env, ...AWS } },
  );
  const written = JSON.parse(stdout);
  for (const own of Object.values(written)) {
    const framed = own.records.flatMap(({ key, value }) => [key ?? [], value ?? []].flat());
    const ids = framed.map((text) => Buffer.from(text, 'base64').readInt32BE(1));
    own.answers ??= await answersAbout(registry.url, ids);
  }
  writeFileSync(
    join(import.meta.dirname, '../fixtures/writers.json'),
    `${JSON.stringify(written, null, 1)}\n`,
  );
} finally {
  await Promise.all([registry.stop(), moto.stop()]);
}
