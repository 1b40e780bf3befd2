import pLimit from 'p-limit';
import { Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { HttpClient, Password } from '../network/http-client.ts';
import { encode } from './avatica.ts';
import { type ErrorResponse, serverOutage, unexpected, unwrap } from './errors.ts';
import { phoenixLookup } from './lookup.ts';
import { type InSession, Session } from './session.ts';
import { readAddress } from './settings.ts';
import { PhoenixSink } from './sink.ts';

const MAX_SESSIONS = 4;
const CALL_TIMEOUT_MS = 30_000;
const MAX_REPLY_BYTES = 64 * 2 ** 20;

export function openPhoenix(instance: Instance, secrets: Secrets): Store {
  const password = new Password(instance, secrets);
  const { url, user } = readAddress(instance);
  const options = {
    title: `phoenix.${instance.name}`,
    url,
    certificateAuthority: instance.certificateAuthority,
    maxConnections: MAX_SESSIONS,
    timeoutMs: CALL_TIMEOUT_MS,
    maxReplyBytes: MAX_REPLY_BYTES,
  };
  const client = new HttpClient(options);
  // A fetch that arrived twice would skip a frame. It gets a new connection, on which nothing is sent again.
  const onceOnly = new HttpClient({ ...options, maxConnections: 1 });

  async function call<Reply>(request: string, fields: object, timeoutMs: number | undefined): Promise<Reply> {
    const isFetch = request === 'Fetch';
    const className = `org.apache.calcite.avatica.proto.Requests$${request}Request`;
    const reply = await (isFetch ? onceOnly : client).send({
      method: 'POST',
      path: url.pathname,
      headers: {
        'content-type': 'application/x-google-protobuf',
        ...(isFetch && { connection: 'close' }),
        ...(await password.headerFor(user)),
      },
      body: encode('WireMessage', { name: className, content: encode(`${request}Request`, fields) }),
      timeoutMs,
    });
    if (reply.status === 401 || reply.status === 403) password.forget();
    const { name, message } = unwrap(reply);
    if (name === 'ErrorResponse') throw serverOutage(message as ErrorResponse);
    if (name !== `${request === 'Columns' ? 'ResultSet' : request}Response`)
      throw unexpected('is of another kind');
    return message as Reply;
  }

  const inTurn = pLimit(MAX_SESSIONS);
  const inSession: InSession = (work, timeoutMs) =>
    inTurn(async () => {
      const session = new Session((request, fields) => call(request, fields, timeoutMs));
      await session.open();
      let isDown = false;
      try {
        return await work(session);
      } catch (error) {
        isDown = error instanceof Outage && error.storeDown;
        throw error;
      } finally {
        if (!isDown) await session.close();
      }
    });

  return {
    sink: (target) => new PhoenixSink(target, inSession),
    lookup: (target) => phoenixLookup(target, inSession, MAX_SESSIONS),
    ping: () =>
      inSession(async (session) => {
        await session.columnsLike('SYSTEM', 'CATALOG');
        await session.requireUtc();
      }),
    async close() {
      client.close();
      onceOnly.close();
    },
  };
}
