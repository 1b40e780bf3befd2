/** Whether a change loses to the stored row. One without a version was there before the Flow, and never wins. */
export function isStale(stored: bigint | null, incoming: bigint, overwritesEqual: boolean): boolean {
  return stored !== null && (overwritesEqual ? stored > incoming : stored >= incoming);
}
