import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, PutBucketVersioningCommand, S3Client } from '@aws-sdk/client-s3';
import { inject, onTestFinished } from 'vitest';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { s3ObjectStore } from '../../shared/storage/s3-object-store.ts';
import { readSetAside } from '../../shared/storage/set-aside.ts';
import { uniqueName } from './database.ts';

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function newBucket(endpoint = inject('s3Endpoint')) {
  const credentials = { accessKeyId: 'testtest', secretAccessKey: 'testtest' };
  const client = new S3Client({ endpoint, forcePathStyle: true, credentials });
  const name = uniqueName('bucket').replace('_', '-');
  await client.send(new CreateBucketCommand({ Bucket: name }));
  return { name, client, objects: s3ObjectStore(client, name) };
}

export function keepVersions({ name, client }) {
  return client.send(
    new PutBucketVersioningCommand({ Bucket: name, VersioningConfiguration: { Status: 'Enabled' } }),
  );
}

/** An empty bucket on MinIO in the service tests, and an empty folder otherwise. */
export async function newObjectStore() {
  return inject('s3Endpoint') ? (await newBucket()).objects : new FolderObjectStore(temporaryFolder());
}

export async function keysUnder(objects, prefix, startAfter) {
  const keys = [];
  for await (const { key } of objects.list(prefix, startAfter)) keys.push(key);
  return keys;
}

/** One entry for each record and reason among the parked rows, or the dead letters. */
export async function setAsideAs(objects, kind) {
  const batches = await Promise.all(
    (await keysUnder(objects, `${kind}/`)).map((key) => readSetAside(objects, key)),
  );
  return batches.flatMap(({ flow, entries }) =>
    entries.flatMap(({ record, failures }) => failures.map((failure) => ({ flow, record, ...failure }))),
  );
}
