import { codeOf, messageOf } from '../../shared/core/errors.ts';

const TIMEOUT_MS = 60_000;

interface Answer {
  readonly status: number;
  /** Undefined if it is not JSON. */
  readonly body: Record<string, unknown> | undefined;
}

/** A redirect is not followed, since it would take a token or a password along. */
export async function request(url: string, init: RequestInit = {}): Promise<Answer> {
  try {
    const response = await fetch(url, {
      ...init,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return {
      status: response.status,
      body: (await response.json().catch(() => undefined)) as Answer['body'],
    };
  } catch (error) {
    const cause =
      codeOf((error as Error).cause) ?? messageOf((error as Error).cause ?? (error as Error).name);
    throw new Error(`Cannot reach ${new URL(url).origin} (${cause}). Check the URL, and that it is running.`);
  }
}
