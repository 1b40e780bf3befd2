import {
  DeleteObjectCommand,
  GetObjectCommand,
  type GetObjectCommandOutput,
  ListObjectVersionsCommand,
  type ListObjectVersionsOutput,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import type { ObjectStore } from './object-store.ts';

const CREATE_ATTEMPTS = 5;

export function s3ObjectStore(client: S3Client, bucket: string): ObjectStore {
  return {
    async put(key, body) {
      await client.send(new PutObjectCommand({ Bucket: bucket, Key: key, Body: body }));
    },

    async create(key, body) {
      for (let attempt = 1; ; attempt++) {
        try {
          await client.send(new PutObjectCommand({ Bucket: bucket, Key: key, Body: body, IfNoneMatch: '*' }));
          return true;
        } catch (error) {
          if (statusOf(error) === 412) return false;
          // 409 means that a rival write was under way, and it may yet fail.
          if (statusOf(error) !== 409 || attempt === CREATE_ATTEMPTS) throw error;
        }
      }
    },

    async get(key) {
      try {
        return await bytesOf(await client.send(new GetObjectCommand({ Bucket: bucket, Key: key })));
      } catch (error) {
        if ((error as Error).name === 'NoSuchKey') return undefined;
        throw error;
      }
    },

    async delete(key) {
      await client.send(new DeleteObjectCommand({ Bucket: bucket, Key: key }));
    },

    async *list(prefix, startAfter) {
      const request = { Bucket: bucket, Prefix: prefix, StartAfter: startAfter };
      for await (const page of paginateListObjectsV2({ client }, request)) {
        for (const { Key, Size } of page.Contents ?? []) yield { key: Key ?? '', bytes: Size ?? 0 };
      }
    },

    async *oldVersions(prefix, startAfter = '') {
      // MinIO refuses a marker that is not under the prefix.
      const isWithin = startAfter.startsWith(prefix);
      if (!isWithin && startAfter > prefix) return;
      let markers: { KeyMarker?: string; VersionIdMarker?: string } | undefined = {
        KeyMarker: (isWithin && startAfter) || undefined,
      };
      while (markers) {
        const page: ListObjectVersionsOutput = await client.send(
          new ListObjectVersionsCommand({ Bucket: bucket, Prefix: prefix, ...markers }),
        );
        for (const { Key = '', VersionId } of page.Versions?.filter(({ IsLatest }) => !IsLatest) ?? []) {
          const version = { Bucket: bucket, Key, VersionId };
          yield {
            key: Key,
            get: async () => bytesOf(await client.send(new GetObjectCommand(version))),
            delete: async () => void (await client.send(new DeleteObjectCommand(version))),
          };
        }
        markers = page.IsTruncated
          ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker }
          : undefined;
      }
    },
  };
}

async function bytesOf({ Body }: GetObjectCommandOutput): Promise<Buffer> {
  return Buffer.from((await Body?.transformToByteArray()) ?? []);
}

function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}
