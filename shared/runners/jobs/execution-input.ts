import { requireFormat } from '../../storage/stored-format.ts';
import type { RunAddress } from './run.ts';
import type { Trigger } from './scheduled.ts';

/** What an execution is started with, by a person or by a schedule. */
export type Start = (RunAddress & { readonly attempt: number }) | Trigger;

const FORMAT = 1;

/** AWS keeps it, in schedules and running executions. Only `start` reaches the tasks, so the format is in that. */
export function executionInput(start: Start, delaySeconds: number): string {
  return JSON.stringify({ start: { format: FORMAT, ...start }, delaySeconds });
}

/** An operator who starts an execution by hand may leave the format out. */
export function requireStartFormat({ format = 1 }: Start & { readonly format?: unknown }): void {
  requireFormat(format, FORMAT, "The execution's input");
}
