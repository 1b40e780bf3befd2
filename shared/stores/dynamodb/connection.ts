import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import pLimit from 'p-limit';
import type { Instance } from '../../spec/instance.ts';
import { dropIdleSockets } from '../network/http-client.ts';
import { dynamoFailure } from './errors.ts';
import { readAddress } from './settings.ts';

export const MAX_CONNECTIONS = 16;
const CONNECT_TIMEOUT_MS = 5000;
const CALL_TIMEOUT_MS = 20_000;

type Call<Result> = (client: DynamoDBClient, options: { abortSignal: AbortSignal }) => Promise<Result>;

export class DynamoConnection {
  readonly #name: string;
  readonly #agent: HttpAgent;
  readonly #client: DynamoDBClient;
  // A call's time starts when it leaves this queue.
  readonly #queue = pLimit(MAX_CONNECTIONS);

  constructor(instance: Instance) {
    const { endpoint, region } = readAddress(instance);
    const pooling = { keepAlive: true, maxSockets: MAX_CONNECTIONS };
    this.#name = `dynamodb.${instance.name}`;
    this.#agent = endpoint.startsWith('https:')
      ? new HttpsAgent({ ...pooling, ca: instance.certificateAuthority })
      : new HttpAgent(pooling);
    this.#client = new DynamoDBClient({
      endpoint,
      region,
      defaultsMode: 'standard',
      useFipsEndpoint: false,
      useDualstackEndpoint: false,
      maxAttempts: 3,
      requestHandler: {
        httpAgent: this.#agent,
        httpsAgent: this.#agent,
        connectionTimeout: CONNECT_TIMEOUT_MS,
      },
    });
  }

  /** @throws Outage, or a RowError if DynamoDB says that the item is at fault. */
  use<Result>(call: Call<Result>, timeoutMs = CALL_TIMEOUT_MS): Promise<Result> {
    return this.#queue(async () => {
      try {
        return await call(this.#client, { abortSignal: AbortSignal.timeout(timeoutMs) });
      } catch (error) {
        const failure = dynamoFailure(error, this.#name);
        if (failure.code === 'UNREACHABLE') dropIdleSockets(this.#agent);
        throw failure;
      }
    });
  }

  close(): void {
    this.#client.destroy();
  }
}
