import {
  GetBucketLocationCommand,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { VARIABLES } from '../../core/environment.ts';
import { ConfigurationError, Misfit, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { keepAliveAgent, networkOutage } from '../network/http-client.ts';
import { readAddress } from './address.ts';
import { MAX_CONNECTIONS, s3Sink } from './sink.ts';

const TIMEOUT_MS = 15_000;

export function openS3(instance: Instance, bucket: string, secrets: Secrets): Store {
  // The role may write there for the platform's own ends, so IAM would not stop a Flow.
  if (bucket === process.env[VARIABLES.bucket])
    throw new ConfigurationError("A Flow cannot write to the platform's own bucket. Name another.");
  const client = new S3Client(clientSettings(instance, secrets));
  const title = `s3.${instance.name}.${bucket}`;
  const inTurn = pLimit(MAX_CONNECTIONS);
  const call = (send: (signal: AbortSignal) => Promise<unknown>): Promise<void> =>
    inTurn(async () => {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      await send(signal).catch((error: unknown) => {
        if (signal.aborted)
          throw new Outage('TIMEOUT', `No reply came from ${title} in time.`, { storeDown: true });
        if (error instanceof S3ServiceException) throw refusal(title, error);
        throw networkOutage(title, error) ?? error;
      });
    });

  return {
    sink: (target) =>
      s3Sink(target, (Key, Body, ContentType) => {
        const command = new PutObjectCommand({ Bucket: bucket, Key, Body, ContentType });
        return call((abortSignal) => client.send(command, { abortSignal }));
      }),
    async ping() {
      if (!bucket) throw new ConfigurationError('Name a bucket as the database to test.');
      const command = new GetBucketLocationCommand({ Bucket: bucket });
      await call((abortSignal) => client.send(command, { abortSignal }));
    },
    close: async () => client.destroy(),
  };
}

function clientSettings(instance: Instance, secrets: Secrets): S3ClientConfig {
  const { url, region, accessKeyId } = readAddress(instance);
  const { password, certificateAuthority } = instance;
  const agent = keepAliveAgent(url, MAX_CONNECTIONS, certificateAuthority);
  return {
    endpoint: url.origin,
    region,
    // With these, a signature goes to the instance's host and to no other.
    forcePathStyle: true,
    followRegionRedirects: false,
    maxAttempts: 2,
    requestHandler: url.protocol === 'https:' ? { httpsAgent: agent } : { httpAgent: agent },
    // Expired at once, so that the SDK asks each time and finds a rotated secret.
    credentials:
      accessKeyId && password
        ? async () => ({
            accessKeyId,
            secretAccessKey: await secrets.read(password.secret),
            expiration: new Date(),
          })
        : undefined,
  };
}

function refusal(title: string, { name, message: detail, $metadata }: S3ServiceException): Outage {
  const status = $metadata.httpStatusCode ?? 0;
  if (name === 'NoSuchBucket')
    return new Misfit('MISSING_BUCKET', `${title} does not exist. Create the bucket, or correct part 3.`);
  if (status === 403) {
    const fix = "Check the instance's keys, or list the bucket under stores in the environment file.";
    return new Outage('ACCESS_DENIED', `${title} refused access. ${fix}`, { detail });
  }
  if (status === 301 || name === 'AuthorizationHeaderMalformed')
    return new Misfit('WRONG_REGION', `${title} is in another region. Correct the instance's URL.`);
  return new Outage('S3_STATUS', `${title} answered ${status}.`, { transient: status >= 500, detail });
}
