export interface LambdaContext {
  getRemainingTimeInMillis?(): number;
}

/** When to leave off, so that this long is left for storing what was not done. */
export function deadlineOf(context: LambdaContext | undefined, reserveMs: number): number {
  const remainingMs = context?.getRemainingTimeInMillis?.() ?? Number.POSITIVE_INFINITY;
  return Date.now() + remainingMs - Math.min(reserveMs, remainingMs / 3);
}
