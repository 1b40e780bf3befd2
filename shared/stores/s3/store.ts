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
import type { Sink, SinkTarget } from '../sink.ts';
import { readAddress } from './address.ts';
import { MAX_CONNECTIONS, s3Sink } from './sink.ts';

const TIMEOUT_MS = 15_000;

export class S3Store implements Store {
  readonly #client: S3Client;
  readonly #bucket: string;
  readonly #title: string;
  readonly #inTurn = pLimit(MAX_CONNECTIONS);

  constructor(instance: Instance, bucket: string, secrets: Secrets) {
    // The role may write there for the platform's own ends, so IAM would not stop a Flow.
    if (bucket === process.env[VARIABLES.bucket])
      throw new ConfigurationError("A Flow cannot write to the platform's own bucket. Name another.");
    this.#client = new S3Client(clientSettings(instance, secrets));
    this.#bucket = bucket;
    this.#title = `s3.${instance.name}.${bucket}`;
  }

  sink(target: SinkTarget): Sink {
    return s3Sink(target, (Key, Body, ContentType) => {
      const command = new PutObjectCommand({ Bucket: this.#bucket, Key, Body, ContentType });
      return this.#call((abortSignal) => this.#client.send(command, { abortSignal }));
    });
  }

  async ping(): Promise<void> {
    if (!this.#bucket) throw new ConfigurationError('Name a bucket as the database to test.');
    const command = new GetBucketLocationCommand({ Bucket: this.#bucket });
    await this.#call((abortSignal) => this.#client.send(command, { abortSignal }));
  }

  async close(): Promise<void> {
    this.#client.destroy();
  }

  #call(send: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    return this.#inTurn(async () => {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      await send(signal).catch((error: unknown) => {
        if (signal.aborted)
          throw new Outage('TIMEOUT', `No reply came from ${this.#title} in time.`, { storeDown: true });
        if (error instanceof S3ServiceException) throw refusal(this.#title, error);
        throw networkOutage(this.#title, error) ?? error;
      });
    });
  }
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
