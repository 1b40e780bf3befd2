import { setTimeout } from 'node:timers/promises';

/** The parts of the outside world that tests and the local runtime replace. */

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (milliseconds) => setTimeout(milliseconds),
};

/** Fields hold names and counts, never a row's values or a secret. */
export interface Logger {
  info(message: string, fields: Record<string, unknown>): void;
  warn(message: string, fields: Record<string, unknown>): void;
}

export interface Secrets {
  /** @throws Outage if the secret is missing or cannot be read now. */
  read(name: string): Promise<string>;
}
