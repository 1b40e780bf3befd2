import { Misfit, Outage, Overload, RowError } from '../../core/errors.ts';
import type { HttpReply } from '../network/http-client.ts';
import { decode } from './avatica.ts';

const MISSING_CONNECTION = 1;
/** Phoenix's codes for illegal data, and for data that exceeds its column. */
const BAD_DATA = ['201', '206'];
const MAX_DETAIL = 4000;

/** Phoenix refused the values of some row of a request. */
export class BadData extends Outage {
  asRowError(): RowError {
    return new RowError(
      'REFUSED',
      'Phoenix refused a value of the row. The dead letter has its words.',
      this.detail,
    );
  }
}

export function expired(): Outage {
  const message =
    'The Query Server no longer knows the connection. Behind a load balancer, make sessions sticky.';
  return new Outage('EXPIRED', message, { transient: true });
}

export function unexpected(what: string): Outage {
  return new Outage('BAD_REPLY', `The Query Server's reply ${what}.`);
}

/** The name and the content of a reply's `WireMessage`. @throws Outage if it is not one. */
export function unwrap({ status, body, isCut }: HttpReply): { name: string; message: unknown } {
  if (isCut) throw new Overload('REPLY_TOO_LARGE', "The Query Server's reply is too large for one batch.");
  if (status === 401 || status === 403) {
    const message = 'The Query Server refused the user or the password. Kerberos is not supported.';
    throw new Outage('ACCESS_DENIED', message, { storeDown: true });
  }
  const detail = body.subarray(0, MAX_DETAIL).toString();
  if (/^\s*\{\s*"response"/.test(detail)) {
    const message =
      'The Query Server speaks JSON. Set phoenix.queryserver.serialization to PROTOBUF, its default.';
    throw new Misfit('WRONG_SERIALIZATION', message);
  }
  try {
    const wire = decode<{ name: string; content: Uint8Array }>('WireMessage', body);
    const name = /\.Responses\$(\w+)$/.exec(wire.name)?.[1];
    if (name) return { name, message: decode(name, wire.content) };
  } catch {
    // A proxy answers in HTML or plain text.
  }
  throw new Outage('BAD_REPLY', `The reply (HTTP ${status}) is not from a Phoenix Query Server.`, {
    storeDown: true,
    transient: status >= 502,
    detail,
  });
}

export interface ErrorResponse {
  readonly traces: readonly string[];
  readonly message: string;
  readonly code: number;
}

/** Avatica wraps Phoenix's exceptions, so their codes are only in the text of an `ErrorResponse`. */
export function serverOutage(error: ErrorResponse): Outage {
  const words = [error.message, ...error.traces].join('\n');
  if (error.code === MISSING_CONNECTION) return expired();
  const detail = words.slice(0, MAX_DETAIL);
  // A failed batch has a code of its own, and then that of its cause.
  const causes = [...words.matchAll(/ERROR (\d+) \((\w{5})\)/g)];
  const [, code = '', state = ''] = causes.find(([, , own]) => own !== 'XCL06') ?? [];
  if (BAD_DATA.includes(code))
    return new BadData('REFUSED', `Phoenix refused a value (error ${code}).`, { detail });
  if (state.startsWith('42Z')) {
    const needs =
      'An upsert needs a mutable table without transactions, and in older versions no global index.';
    return new Misfit('BAD_STATEMENT', `Phoenix refused the statement (error ${code}). ${needs}`, { detail });
  }
  if (state.startsWith('42'))
    return new Misfit(
      'BAD_STATEMENT',
      `Phoenix refused the statement (error ${code}). Check its names and syntax.`,
      { detail },
    );
  return new Outage('STORE_ERROR', `Phoenix failed${code && ` with error ${code}`}.`, {
    detail,
    mayBeRows: true,
  });
}
