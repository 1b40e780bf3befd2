import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { isLoopback, urlOf } from '../network/url-rules.ts';

export interface S3Address {
  readonly url: URL;
  readonly region: string;
  /** If absent, requests are signed with the function's role. */
  readonly accessKeyId: string | undefined;
}

const AWS_HOST = /^s3(?:-fips)?(?:\.dualstack)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com(?:\.cn)?$/;

/** Errors never quote the URL, in case it holds a password. */
export function readAddress(instance: Instance): S3Address {
  const url = urlOf(instance, ['http', 'https']);
  if (url?.pathname !== '/')
    throw new ConfigurationError(
      'Write an S3 endpoint like https://s3.eu-west-1.amazonaws.com. The namespace names the bucket.',
    );
  if (url.password)
    throw new ConfigurationError('Take the secret key out of the URL, and set password: { secret: NAME }.');
  if ([...url.searchParams.keys()].some((name) => name !== 'region' && name !== 'plainText'))
    throw new ConfigurationError('The URL takes only region and plainText.');
  if (url.protocol === 'http:' && !isLoopback(url.hostname) && url.searchParams.get('plainText') !== 'true')
    throw new ConfigurationError(
      'Rows would travel unencrypted. Use https, or add ?plainText=true to the URL.',
    );

  const awsRegion = url.protocol === 'https:' ? AWS_HOST.exec(url.host)?.[1] : undefined;
  const hasKeys = Boolean(url.username && instance.password);
  // A request that the role signs carries its session token, which is for AWS alone.
  if (!hasKeys && (!awsRegion || url.username || instance.password))
    throw new ConfigurationError(
      "Give an access key's id as the URL's user, and its secret key as password: { secret: NAME }. Only https://s3.REGION.amazonaws.com needs neither.",
    );
  const region = awsRegion ?? url.searchParams.get('region') ?? 'us-east-1';
  if (!/^[a-z\d-]+$/.test(region)) throw new ConfigurationError('Write a region like eu-west-1.');
  return { url, region, accessKeyId: url.username || undefined };
}
