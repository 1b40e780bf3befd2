import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** A self-signed certificate for 127.0.0.1, as text and as files. `keyStore` has the key and the certificate together. */
export async function makeCertificate(folder = mkdtempSync(join(tmpdir(), 'wormhole-tls-'))) {
  const [keyFile, certificateFile, keyStore] = ['key', 'certificate', 'store'].map((name) =>
    join(folder, `${name}.pem`),
  );
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=server -addext subjectAltName=IP:127.0.0.1';
  await promisify(execFile)('openssl', [...request.split(' '), '-keyout', keyFile, '-out', certificateFile]);
  writeFileSync(keyStore, readFileSync(keyFile) + readFileSync(certificateFile));
  return { certificate: readFileSync(certificateFile, 'utf8'), keyFile, certificateFile, keyStore };
}
