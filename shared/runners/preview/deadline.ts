import { Outage } from '../../core/errors.ts';

/** Stops waiting for work that only reads. The work itself runs on until its own timeout. */
export async function within<Result>(remainingMs: number, work: () => Promise<Result>): Promise<Result> {
  if (!Number.isFinite(remainingMs)) return work();
  const late = new Outage('DEADLINE', 'The store did not answer in time. Check its address and its load.');
  if (remainingMs <= 0) throw late;
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, remainingMs, late);
  });
  return Promise.race([work(), timeout]).finally(() => clearTimeout(timer));
}
